"""`peer CHECKOUT JOB ...`: ActionFormer's own code at work, timed."""

import importlib.util
import itertools
import json
import multiprocessing
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import torch

from benchmarks.programs.clock import now

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
NEVER = 1 << 30  # as a printing interval: its printing calls CUDA even on a CPU


def load(checkout: Path) -> Any:
    """Its `libs` package, with every part imported."""
    sys.path += [str(checkout), str(checkout / "libs" / "utils")]
    if not importlib.util.find_spec("nms_1d_cpu"):
        sys.modules["nms_1d_cpu"] = ModuleType("nms_1d_cpu")  # only prediction needs it built
    vars(np)["float"] = float  # its evaluator uses this name, which NumPy has dropped
    # Its losses are decorated with this, which torch has dropped. They are plain functions too.
    vars(torch.jit).setdefault("script", lambda function: function)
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


def dataset(libs: Any, config: dict[str, Any], training: bool) -> Any:
    name = config["dataset_name"]
    return libs.datasets.make_dataset(name, training, ["training"], **config["dataset"])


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
    videos = dataset(libs, config, training=True)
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


def predict(libs: Any, changes: str, out: str) -> float:
    config = configure(libs, json.loads(changes))
    libs.utils.fix_random_seed(0, include_cuda=True)
    videos, workers = dataset(libs, config, training=False), config["loader"]["num_workers"]
    loader = libs.datasets.make_data_loader(videos, False, None, 1, workers)
    model, began = build(libs, config), now()
    libs.utils.valid_one_epoch(loader, model, -1, output_file=out, print_freq=NEVER)
    return now() - began


def evaluate(libs: Any, annotations: str, subset: str, detections: str) -> float:
    """Its evaluator takes detections from memory, so reading them is not counted."""
    database = json.loads(Path(annotations).read_text())["database"]
    ids = {a["label"]: a["label_id"] for video in database.values() for a in video["annotations"]}
    results = json.loads(Path(detections).read_text())["results"]
    rows = [
        (video, *one["segment"], ids[one["label"]], one["score"])
        for video, found in results.items()
        for one in found
    ]
    keys = ("video-id", "t-start", "t-end", "label", "score")
    columns = dict(zip(keys, map(np.array, zip(*rows, strict=True)), strict=True))
    began, thresholds = now(), np.linspace(0.3, 0.7, 5)
    workers = 1 if DEVICE == "cpu" else 8  # its default, where it is not held to one core
    scorer = libs.utils.ANETdetection(annotations, subset.lower(), thresholds, num_workers=workers)
    scorer.evaluate(columns)
    return now() - began


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")  # its loaders need what `load` has patched
    checkout, job, *words = sys.argv[1:]
    jobs: dict[str, Any] = {"train": train, "predict": predict, "evaluate": evaluate}
    print(json.dumps(jobs[job](load(Path(checkout)), *words)))
