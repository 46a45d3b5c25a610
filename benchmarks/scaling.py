"""What more ranks cost: throughput on CPU ranks, each collective's bytes, and a projection."""

import argparse
import json
import math
import os
import socket
import tempfile
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dist_sstal.cluster import collectives
from dist_sstal.cluster.preemption import Stopped
from dist_sstal.config import Settings, read_settings
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.streams.loader import Loaded, Loader
from dist_sstal.training import whole_run

RECIPE = Path(__file__).parents[1] / "configs" / "thumos14.yaml"
CHANNELS, CLASSES, LANES, SLOTS = 2048, 20, 2, 128  # as for THUMOS14; lanes of each kind per rank
WARM_UP = 2
QUICK = {"model.width": 16, "model.levels": 3, "batch.row_length": 128}
# Assumed, not measured: a GPU's bytes a second within and between nodes, and seconds for a hop.
GPUS_PER_NODE, WITHIN, BETWEEN, HOP = 8, 200e9, 25e9, 10e-6
PURPOSES = {
    "gather": "pseudo-label bank",
    "_count": "loss normaliser",
    "any_rank": "agreeing to go on",
    "update_student": "student's update",
}


class Traffic(TorchDispatchMode):
    """Counts collectives, and the bytes of each one's whole tensor, by purpose and kind."""

    def __init__(self) -> None:
        super().__init__()
        self.calls, self.bytes = Counter[str](), Counter[str]()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.namespace == "c10d":
            callers = (frame.name for frame in reversed(traceback.extract_stack()))
            purpose = next((PURPOSES[name] for name in callers if name in PURPOSES), "forward")
            key = f"{purpose} | {func.__name__.partition('.')[0].strip('_')}"
            self.calls[key] += 1
            self.bytes[key] += max(
                sum(x.nbytes for x in tree_leaves(arg) if torch.is_tensor(x)) for arg in args
            )
        return func(*args, **(kwargs or {}))


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    add = parser.add_argument
    add("--only", choices=("throughput", "bytes"))
    add("--zero", type=int, choices=range(4), default=0)
    add("--steps", type=int, default=4, help="timed steps")
    add("--step_ms", type=float, default=20, help="one GPU's step, assumed by the projection")
    add("--quick", action="store_true", help="a tiny model that only shows that this runs")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch) / "data"
        write_packed(data, _videos(), stride=4, window=16)
        settings = read_settings(RECIPE) | {"data": str(data), "zero": flags.zero}
        settings |= {"precision": "fp32", "burn_in": 0, "batch.instances": SLOTS}
        settings |= QUICK if flags.quick else {}
        if flags.only != "bytes":
            timed = settings | {"steps": WARM_UP + flags.steps + 1, "log_every": 1}
            one, two = (_on_ranks(ranks, _throughput, timed, Path(scratch)) for ranks in (1, 2))
            print(f"One rank: {one:,.0f} snippets/s. Two: {two:,.0f}, or {two / one:.2f} times.\n")
        if flags.only != "throughput":
            short = settings | {"steps": WARM_UP + 2, "batch.row_length": 128}  # same bytes
            calls, sizes = _on_ranks(2, _traffic, short, Path(scratch))
            print("| Purpose | Collective | Calls | Bytes |\n|---|---|--:|--:|")
            print(*(f"| {key} | {calls[key]} | {sizes[key]:,} |" for key in calls), sep="\n")
            if flags.zero == 0:
                print("", *_projection(calls, sizes, flags.step_ms / 1000), sep="\n")


def _projection(calls: dict[str, int], sizes: dict[str, int], step: float) -> Iterator[str]:
    """No collective overlaps the arithmetic, and each runs as a ring whose hops form a tree."""
    yield "| GPUs | Collectives, ms | Projected speed-up | Efficiency |\n|--:|--:|--:|--:|"
    for gpus in (8, 64, 512):
        speed, seconds = WITHIN if gpus <= GPUS_PER_NODE else BETWEEN, 0.0
        for key, size in sizes.items():
            # A gather grows with the ranks, of which two were counted; a sum goes round twice.
            passes, whole = (1, size / 2 * gpus) if "gather" in key else (2, size)
            hops = calls[key] * math.log2(gpus)
            seconds += passes * (whole * (gpus - 1) / gpus / speed + hops * HOP)
        share = step / (step + seconds)
        yield f"| {gpus} | {1000 * seconds:.1f} | {gpus * share:.1f} | {share:.0%} |"


def _throughput(out: Path, settings: Settings) -> float:
    _train(out, settings, lambda loaded: iter([loaded]))
    lines = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
    first, last = lines[WARM_UP - 1], lines[-1]
    return (last["snippets"] - first["snippets"]) / (last["seconds"] - first["seconds"])


def _traffic(out: Path, settings: Settings) -> tuple[Counter[str], Counter[str]]:
    traffic = Traffic()

    def watched(loaded: Loaded) -> Iterator[Loaded]:
        with traffic if loaded.step > WARM_UP else Traffic():
            yield loaded

    _train(out, settings, watched)
    return traffic.calls, traffic.bytes


def _train(out: Path, settings: Settings, around: Callable[[Loaded], Iterator[Loaded]]) -> None:
    """The real loop, left before its last step, which would save and evaluate."""
    unwatched = Loader.batches

    def batches(loader: Loader, first_step: int) -> Iterator[Loaded]:
        for loaded in unwatched(loader, first_step):
            if loaded.step == settings["steps"]:
                raise Stopped
            yield from around(loaded)

    with mock.patch.object(Loader, "batches", batches), suppress(Stopped):
        whole_run.train(out, settings)
    collectives.any_rank(True)  # until the main rank has written everything


def _on_ranks(ranks: int, measure: Callable, settings: Settings, scratch: Path) -> Any:
    out = Path(tempfile.mkdtemp(dir=scratch))
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    os.environ.update(WORLD_SIZE=str(ranks), MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))
    os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="", WANDB_MODE="disabled")
    lanes = {"batch.labeled": LANES * ranks, "batch.unlabeled": LANES * ranks}
    torch.multiprocessing.spawn(_rank, (measure, settings | lanes, out), ranks)
    return json.loads((out / "answer.json").read_text())


def _rank(rank: int, measure: Callable, settings: Settings, out: Path) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[rank % len(cores)]])  # its loader's threads share that core
    answer = measure(out, settings)
    if rank == 0:
        (out / "answer.json").write_text(json.dumps(answer))


def _videos() -> Iterator[Video]:
    random = np.random.default_rng(0)
    starts = 5.0 + 10 * np.arange(CLASSES)
    actions = Actions(np.stack([starts, starts + 4], 1), [f"class {n}" for n in range(CLASSES)])
    for number in range(8):
        features = random.random((2400, CHANNELS), np.float32).astype(np.float16)
        if number < 4:
            yield Video(f"v{number}", Role.LABELED, features, 30, 320, actions)
        else:
            yield Video(
                f"v{number}", Role.UNLABELED, features, 30, 320, Actions(np.empty((0, 2)), [])
            )


if __name__ == "__main__":
    main()
