"""From feature files to a file of detections, once the model is loaded.

Both models are untrained, so every level has its full number of candidates for Soft-NMS.
Run by itself, this compares the THUMOS14 model with that of an earlier checkout.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import CHECKOUT, PEER, TIMED, Bench, Case, Result
from benchmarks.corpus import THUMOS14_TEST
from benchmarks.recipes import LARGE, SMALL, Recipe
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import build_detector, save_model

TEST = replace(LARGE, source=THUMOS14_TEST, videos=8, gpu_videos=212)
WORK = (
    "inference.inputs:clip_of,"
    "inference.localizer:Localizer.detect,"
    "formats.detections:write_detections"
)


def peer(bench: Bench) -> Result:
    recipe = TEST.sized(bench)
    words = (bench.peer, "predict", recipe.their_changes(bench), bench.folder() / "detections.pkl")
    videos = len(recipe.corpus(bench).videos)
    return bench.repeat("videos", lambda done: (videos, done.answer), PEER, *words)


def ours(bench: Bench) -> Result:
    recipe = TEST.sized(bench)
    data, model = recipe.corpus(bench), untrained_model(recipe, bench)
    words = (
        "predict",
        data.features,
        "--all",
        "--model",
        model,
        "--out",
        model.with_name("d.json"),
    )
    return bench.repeat(
        "videos", lambda done: (len(data.videos), done.in_calls), TIMED, WORK, *words
    )


def one_long_video(rows: int, bench: Bench) -> Result:
    """A small model, which leaves most to decoding. Detections grow with the length."""
    rows //= 100 if bench.quick else 1
    model = untrained_model(SMALL, bench, span=SMALL.row_length)
    features = np.random.default_rng(0).random((rows, SMALL.source.channels), np.float32)
    np.save(file := model.with_name("video.npy"), features)
    words = ("predict", file, "--all", "--model", model, "--out", model.with_name("d.json"))
    return bench.repeat("videos", lambda done: (1, done.in_calls), TIMED, WORK, *words)


def untrained_model(recipe: Recipe, bench: Bench, span: int | None = None) -> Path:
    source, path = recipe.source, bench.folder() / "model.safetensors"
    card = ModelCard(
        model=recipe.config.model,
        decode=recipe.config.decode.model_copy(update={"span": span, "candidates": 2000}),
        channels=source.channels,
        classes=[f"class{number}" for number in range(source.classes)],
        stride=source.stride,
        window=source.window,
        fps=30,
    )
    save_model(path, card, build_detector(card).state_dict())
    return path


def against(earlier: Path, rounds: int) -> str:
    """The earlier checkout goes first and writes the model, which both can then open."""

    def seconds(checkout: Path, model: Path) -> float:
        command = [sys.executable, CHECKOUT / "benchmarks/programs/large_model.py", model]
        environment = os.environ | {"PYTHONPATH": str(checkout), "OMP_NUM_THREADS": "1"}
        return float(subprocess.check_output(command, cwd=checkout, env=environment))

    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model.safetensors")
        laps = [[seconds(side, model) for side in (earlier, CHECKOUT)] for _ in range(rounds)]
    before, now = np.median(laps, axis=0)
    return f"{before:.3f} s a video there and {now:.3f} s here: {before / now:.2f} times the speed."


CASES = [
    Case("predict", "peer-fp32", peer),
    Case("predict", "ours-auto", ours),
    *(
        Case("long-video", f"ours-{rows}", partial(one_long_video, rows))
        for rows in (30_000, 300_000)
    ),
]

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.prediction", description=__doc__)
    parser.add_argument("--against", type=Path, required=True, help="an earlier checkout")
    parser.add_argument("--rounds", type=int, default=3)
    flags = parser.parse_args()
    print(against(flags.against.resolve(), flags.rounds))
