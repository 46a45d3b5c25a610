"""An exported model beside PyTorch in another checkout: its score at each length, and its time.

The recordings are the run's evaluation videos laid end to end, and cut or repeated to the length.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

import dist_sstal
from benchmarks.bench import CHECKOUT
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.stretches import clipped
from dist_sstal.metrics.average_precision import score
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData

LENGTHS = (1, 7, 100, 3000, 300_000)


def joined(data: PackedData, rows: int) -> tuple[np.ndarray, Actions]:
    """It starts inside the first action, so that even one row has something to find."""
    videos = data.videos(Role.EVALUATION).tolist()
    timeline = data.timeline(videos[0])
    skipped = int(timeline.to_grid(data.actions(videos[0]).segments[0].mean()))
    parts, segments, labels, filled = [], [], [], -skipped
    while filled < rows:
        video = videos[len(parts) % len(videos)]
        parts.append(data.features(video))
        grid = data.timeline(video).to_grid(data.actions(video).segments)
        segments.append(timeline.to_seconds(grid + filled))
        labels += data.actions(video).labels
        filled += len(parts[-1])
    whole = np.array([[0, timeline.duration(rows)]])
    truth = clipped(Actions(np.concatenate(segments), labels), whole)
    return np.concatenate(parts)[skipped : skipped + rows], truth


def predict(checkout: Path, *words: object) -> float:
    """The processor seconds of the whole command."""
    command = [sys.executable, "-m", "dist_sstal", "predict", *map(str, words)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    before = os.times()
    subprocess.run(command, cwd=checkout, env=environment, check=True, capture_output=True)
    return sum(os.times()[2:4]) - sum(before[2:4])


def compare(run: Path, other: Path, rounds: int, scratch: Path) -> None:
    config = RunFolder(run).saved_config()
    data, truth = PackedData(config.data), {}
    for rows in LENGTHS:
        features, truth[str(rows)] = joined(data, rows)
        np.save(scratch / f"{rows}.npy", features)
    exported = dist_sstal.export(run, out=scratch / "model.onnx")
    sides = {
        "PyTorch": (other, "--model", run, "--precision", "fp32"),
        "exported": (CHECKOUT, "--model", exported),
    }
    found = {}
    for side, words in sides.items():
        predict(*words, scratch, "--all", "--out", scratch / f"{side}.json")
        found[side] = read_detections(scratch / f"{side}.json")
    for name, actions in truth.items():
        scores = {
            side: score({name: actions}, {name: own[name]}, config.tiou)["average_mAP"]
            for side, own in found.items()
        }
        print(f"{int(name):>7,} rows: mAP", *(f"{s} {mAP:.3f}" for s, mAP in scores.items()))

    np.save(one := scratch / "one.npy", features := data.features(data.videos(Role.EVALUATION)[0]))
    laps = [[predict(*words, one) for words in sides.values()] for _ in range(rounds)]
    theirs, ours = map(median, zip(*laps, strict=True))
    print(
        f"The whole command on {len(features):,} rows: PyTorch {theirs:.2f} s, "
        f"exported {ours:.2f} s, or {ours / theirs:.0%}."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.exporting", description=__doc__)
    parser.add_argument("run", type=Path, help="a finished run that both checkouts can open")
    parser.add_argument("--against", type=Path, default=CHECKOUT, help="by default, this checkout")
    parser.add_argument("--rounds", type=int, default=5)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(flags.run.resolve(), flags.against.resolve(), flags.rounds, Path(folder))
