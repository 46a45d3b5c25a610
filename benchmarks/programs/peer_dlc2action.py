"""`peer_dlc2action EPOCHS BATCH`: DLC2Action's default model does the task in the working folder.

It runs in DLC2Action's own environment, which need not have dist_sstal.
"""

import itertools
import json
import pickle
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from dlc2action.project import Project
from scipy.ndimage import uniform_filter1d

from benchmarks.programs.peer_task import SMOOTHED, Found, Task, write_found

AGENT, FEATURES, LABELS = "ind0", "_features.pickle", "_labels.pickle"
BACKGROUND = "other"
SMOOTHING = 5  # frames, about the shortest actions. One stray frame would cut an action in two


def write_inputs(task: Task) -> None:
    for folder, videos in (("train", task.labeled), ("test", task.test)):
        Path(folder).mkdir()
        for name in videos:
            Path(folder, name + FEATURES).write_bytes(pickle.dumps({AGENT: task.rows(name)}))
    for name, video in task.labeled.items():
        bouts: dict[str, list[list[int]]] = {label: [] for label in task.classes}
        for action in video["annotations"]:
            bouts[action["label"]].append([round(t * video["fps"]) for t in action["segment"]])
        Path("train", name + LABELS).write_bytes(pickle.dumps({AGENT: bouts}))


def train(task: Task, epochs: int, batch: int) -> tuple[Project, int]:
    """The project, and how many steps it took."""
    project = Project("peer", "features", "dlc", "projects", "train", "train")
    project.update_parameters(
        {
            "data": {
                "feature_suffix": FEATURES,
                "annotation_suffix": LABELS,
                # Left to add the background itself, 1.0 saves predictions shifted by one class.
                "behaviors": [BACKGROUND, *task.classes],
            },
            "general": {"exclusive": True, "num_cpus": 1},
            # It would hold out a fifth of the labels, and still predict with its last epoch.
            "training": {"val_frac": 0, "num_epochs": epochs, "batch_size": batch},
        }
    )
    episode = project.run_episode("episode")
    return project, epochs * len(episode.task.train_dataloader)


def detections(project: Project, task: Task, smoothing: int) -> Found:
    """Its saved probabilities as segments, after a moving average over `smoothing` frames."""
    found = {}
    for name, video in task.test.items():
        file = Path(project.prediction_path("test"), f"{name}_test_prediction.pickle")
        saved = pickle.loads(file.read_bytes())
        shares = uniform_filter1d(saved[AGENT].numpy(), smoothing, axis=1)
        found[name] = [*runs(shares, saved["classes"], video["fps"])]
    return found


def runs(shares: np.ndarray, labels: dict[int, str], fps: float) -> Iterator[dict[str, Any]]:
    """Each run of frames with the same likeliest class, scored by its mean probability."""
    end = 0
    for kind, frames in itertools.groupby(shares.argmax(0).tolist()):
        start, end = end, end + len([*frames])
        if labels[kind] != BACKGROUND:
            score = float(shares[kind, start:end].mean())
            yield {"label": labels[kind], "score": score, "segment": [start / fps, end / fps]}


def main(epochs: str, batch: str) -> None:
    task = Task.read()
    random.seed(task.seed)
    np.random.seed(task.seed)  # noqa: NPY002 (it draws from the global generator)
    torch.manual_seed(task.seed)
    write_inputs(task)
    project, steps = train(task, int(epochs), int(batch))
    # Its augmentations change only poses, so its ten passes over features would all be the same.
    project.run_prediction("test", ["episode"], data_path="test", augment_n=0)
    write_found(detections(project, task, smoothing=1))
    write_found(detections(project, task, SMOOTHING), SMOOTHED)
    print(json.dumps({"steps": steps}))


if __name__ == "__main__":
    main(*sys.argv[1:])
