"""Tiny data and tiny runs, for tests of training."""

import itertools
import json
import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from dist_sstal.config import Config
from dist_sstal.model.detector import Detector
from dist_sstal.packing.synthetic import TIMELINE, synthetic_videos
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import write_packed
from dist_sstal.streams.batch import Needs
from dist_sstal.streams.loader import Loader
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.survey import Survey
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.defaults import resolve
from dist_sstal.training.parts import Parts

ROOT = Path(__file__).parents[1]

# Small enough for 40 steps a second, and eager enough to keep pseudo labels within ten steps.
TINY = {
    "precision": "fp32",
    "steps": 12,
    "burn_in": 6,
    "log_every": 1,
    "model.width": 16,
    "model.levels": 3,
    "batch.row_length": 128,
    "optimizer.learning_rate": 0.005,
    "npl.floor": 0.001,
}


def tiny_videos(training=8, evaluation=3):
    """Annotated videos of the built-in set: `--labeled` can hide some of their labels."""
    annotated = (video for video in synthetic_videos() if video.role is not Role.UNLABELED)
    return [
        replace(video, id=f"v{n}", role=Role.LABELED if n < training else Role.EVALUATION)
        for n, video in enumerate(itertools.islice(annotated, training + evaluation))
    ]


def instance(video, start, end, label):
    return {"video": video, "start": start, "end": end, "label": label}


def pack_videos(folder, videos, **options):
    write_packed(folder, videos, stride=TIMELINE.stride, window=TIMELINE.window, **options)
    return folder


def prepared(folder, settings=(), ranks=1):
    """The survey and resolved config that a tiny run on `folder` would have."""
    settings = TINY | dict(settings)
    asked, data = Config.of(settings), PackedData(folder)
    labeled = choose_labeled(data, asked.labeled, asked.seed)
    survey = Survey(TrainingSet(data, labeled, asked.model))
    return survey, resolve(settings, survey, ranks)


def loader_of(survey, config, cursors=None):
    parts = Parts.of(config, {})
    detector = Detector(config.model, 1, 1, parts.backbone)
    needs = Needs(detector.gap, detector.backbone.branches, parts.method.uses_unlabeled)
    return Loader(survey, config, needs, cursors or {})


def trainer_of(survey, config, resumed=None):
    from dist_sstal.cluster.joining import join_ranks
    from dist_sstal.runs.results import model_card
    from dist_sstal.training.loop import Trainer

    join_ranks(60)
    return Trainer(model_card(survey, config), survey, config, Parts.of(config, {}), resumed)


def flags(settings):
    return [word for key, value in settings.items() for word in (f"--{key}", str(value))]


def logged(run, key="loss"):
    lines = (run / "metrics.jsonl").read_text().splitlines()
    return [json.loads(line).get(key) for line in lines]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def deepspeed(ranks, script, *arguments):
    """Run a script on CPU ranks through DeepSpeed's own launcher."""
    launcher = Path(sys.executable).with_name("deepspeed")
    command = [launcher, f"--num_gpus={ranks}", f"--master_port={free_port()}", script, *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": ""}
    environment.pop("LOCAL_RANK", None)
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
