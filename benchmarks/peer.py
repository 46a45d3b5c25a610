"""`python -m benchmarks.peer CHECKOUT JOB ...`: ActionFormer's own code at work, timed as JSON."""

import importlib.util
import itertools
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from benchmarks.machine import now

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NEVER = 1 << 30  # as a printing interval: its printing calls CUDA even on a CPU


def load(checkout: Path) -> Any:
    """Its `libs` package, with every part imported."""
    sys.path += [str(checkout), str(checkout / "libs" / "utils")]
    if not importlib.util.find_spec("nms_1d_cpu"):
        sys.modules["nms_1d_cpu"] = ModuleType("nms_1d_cpu")  # only prediction needs it built
    for part in ("core", "datasets", "modeling", "utils"):
        importlib.import_module(f"libs.{part}")
    return sys.modules["libs"]


def configure(libs: Any, changes: dict[str, Any]) -> dict[str, Any]:
    config = libs.core.load_config(Path(libs.__path__[0]).parent / "configs" / changes["file"])
    config["dataset"] |= changes["dataset"]
    config["model"] |= changes["model"]
    for key in ("input_dim", "max_seq_len"):
        config["model"][key] = config["dataset"][key]
    if DEVICE == "cpu":
        config["loader"]["num_workers"] = 1  # the fewest that it accepts
    return config


def build(libs: Any, config: dict[str, Any]) -> torch.nn.Module:
    model = libs.modeling.make_meta_arch(config["model_name"], **config["model"])
    return torch.nn.DataParallel(model, config["devices"])


class Stopwatch:
    """Stands in for a loader: goes round it for some laps, and times each."""

    def __init__(self, loader: Any, laps: int, lap_steps: int) -> None:
        self.loader, self.laps, self.lap_steps = loader, laps, lap_steps
        self.seconds: list[float] = []

    def __len__(self) -> int:
        return self.laps * self.lap_steps

    def __iter__(self) -> Iterator[Any]:
        batches = itertools.chain.from_iterable(itertools.repeat(self.loader))
        for _ in range(self.laps):
            began = now()
            yield from itertools.islice(batches, self.lap_steps)
            self.seconds.append(now() - began)


def train(libs: Any, changes: str, precision: str, laps: str, lap_steps: str) -> dict[str, Any]:
    config = configure(libs, json.loads(changes))
    random = libs.utils.fix_random_seed(config["init_rand_seed"], include_cuda=True)
    videos = libs.datasets.make_dataset(
        config["dataset_name"], True, ["training"], **config["dataset"]
    )
    loader = libs.datasets.make_data_loader(videos, True, random, **config["loader"])
    model = build(libs, config)
    optimizer = libs.utils.make_optimizer(model, config["opt"])
    scheduler = libs.utils.make_scheduler(optimizer, config["opt"], len(loader))
    average = libs.utils.ModelEma(model)
    if precision == "bf16":
        model.forward = torch.autocast(DEVICE, torch.bfloat16)(model.forward)
    watch = Stopwatch(loader, int(laps), int(lap_steps))
    clip = config["train_cfg"]["clip_grad_l2norm"]
    libs.utils.train_one_epoch(watch, model, optimizer, scheduler, 0, average, clip, None, NEVER)
    return {"seconds": watch.seconds, "batch_size": loader.batch_size}


if __name__ == "__main__":
    checkout, job, *words = sys.argv[1:]
    print(json.dumps({"train": train}[job](load(Path(checkout)), *words)))
