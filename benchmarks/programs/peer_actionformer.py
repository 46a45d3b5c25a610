"""`peer_actionformer CHECKOUT STEPS`: ActionFormer does the task in the working folder.

This is its THUMOS14 recipe, scaled to a few short recordings and a CPU.
"""

import json
import multiprocessing
import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.programs.peer import NEVER, Stopwatch, build, configure, load
from benchmarks.programs.peer_task import Found, Task, write_found

WIDTH = 64
ROWS = 576  # the shortest input that its attention windows allow
RATE = 1e-3  # its general default. THUMOS14's tenth of that goes with eight times the width
DATABASE, RESULTS = Path("database.json"), Path("results.pickle")


def write_database(task: Task) -> None:
    def numbered(video: dict[str, Any]) -> list[dict[str, Any]]:
        return [a | {"label_id": task.classes.index(a["label"])} for a in video["annotations"]]

    database = {
        name: video | {"subset": "train", "annotations": numbered(video)}
        for name, video in task.labeled.items()
    }
    database |= {name: v | {"subset": "test", "annotations": []} for name, v in task.test.items()}
    DATABASE.write_text(json.dumps({"database": database}))


def recipe(libs: Any, task: Task) -> dict[str, Any]:
    classes = {"num_classes": len(task.classes)}
    dataset = classes | {
        "json_file": str(DATABASE),
        "feat_folder": task.features,
        "input_dim": task.rows(next(iter(task.labeled))).shape[1],
        "feat_stride": 1,
        "num_frames": 1,
        "max_seq_len": ROWS,
    }
    model = classes | dict.fromkeys(("embd_dim", "fpn_dim", "head_dim"), WIDTH)
    config = configure(libs, {"file": "thumos_i3d.yaml", "dataset": dataset, "model": model})
    config["opt"]["learning_rate"] = RATE
    return config


def train(libs: Any, config: dict[str, Any], seed: int, steps: int) -> torch.nn.Module:
    random = libs.utils.fix_random_seed(config["init_rand_seed"] + seed, include_cuda=True)
    videos = libs.datasets.make_dataset("thumos", True, ["train"], **config["dataset"])
    loader = libs.datasets.make_data_loader(videos, True, random, **config["loader"])
    model = build(libs, config)
    optimizer = libs.utils.make_optimizer(model, config["opt"])
    # An epoch of so few recordings is a few steps, so each goes round them several times.
    epochs = config["opt"]["warmup_epochs"] + config["opt"]["epochs"]
    batches = Stopwatch(loader, epochs, steps // epochs)
    scheduler = libs.utils.make_scheduler(optimizer, config["opt"], batches.lap_steps)
    # With its own 0.999, a short run's average would still hold much of the random start.
    average = libs.utils.ModelEma(model, decay=1 - 10 / steps)
    clip = config["train_cfg"]["clip_grad_l2norm"]
    libs.utils.train_one_epoch(batches, model, optimizer, scheduler, 0, average, clip, None, NEVER)
    return average.module


def predict(libs: Any, config: dict[str, Any], model: torch.nn.Module, task: Task) -> Found:
    videos = libs.datasets.make_dataset("thumos", False, ["test"], **config["dataset"])
    loader = libs.datasets.make_data_loader(videos, False, None, 1, config["loader"]["num_workers"])
    libs.utils.valid_one_epoch(loader, model, -1, output_file=RESULTS, print_freq=NEVER)
    results = pickle.loads(RESULTS.read_bytes())
    keys = ("video-id", "t-start", "t-end", "label", "score")
    columns = [np.asarray(results[key]).tolist() for key in keys]
    found: Found = {name: [] for name in task.test}
    for name, start, end, label, score in zip(*columns, strict=True):
        if start < end:  # clipping to the recording leaves some empty
            found[name].append(
                {"label": task.classes[label], "score": score, "segment": [start, end]}
            )
    return found


def main(checkout: str, steps: str) -> None:
    multiprocessing.set_start_method("fork")  # its loaders need what `load` has patched
    libs, task = load(Path(checkout)), Task.read()
    if not hasattr(sys.modules["nms_1d_cpu"], "softnms"):  # else this would show after training
        sys.exit(f"Build the NMS in {checkout} first, as its INSTALL.md says.")
    write_database(task)
    config = recipe(libs, task)
    write_found(predict(libs, config, train(libs, config, task.seed, int(steps)), task))
    print(json.dumps({"steps": int(steps)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
