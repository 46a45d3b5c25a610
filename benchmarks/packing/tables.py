"""`pack` on a table of a million rows beside pandas reading it, and `check` as recordings grow.

    python -m benchmarks.packing.tables

Times are CPU seconds, the least of five rounds. A whole process includes its imports.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import dist_sstal

ROWS, RATE, ROUNDS = 1_000_000, 100, 5


def seconds(*works: Callable[[], object], out: Path | None = None) -> list[float]:
    """The works take turns, so that a busy spell of the machine slows all of them."""

    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    laps = np.zeros((ROUNDS, len(works)))
    for lap in laps:
        for at, work in enumerate(works):
            began = now()
            work()
            lap[at] = now() - began
        if out:
            shutil.rmtree(out)
    return laps.min(0).tolist()


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def table(folder: Path, channels: int, action_seconds: float) -> None:
    file, labels, out = folder / "a.csv", folder / "labels.csv", folder / "data"
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, channels)).round(4))
    frame.add_prefix("c").set_index(pd.Index(np.arange(ROWS) / RATE, name="time")).to_csv(file)
    starts = np.arange(10, ROWS / RATE - 50, 50)
    spans = {"video": "a", "start": starts, "end": starts + action_seconds, "label": "walk"}
    pd.DataFrame(spans).to_csv(labels)
    given = {"features": file, "annotations": labels, "out": out}
    flags = [f"--{name}={value}" for name, value in given.items()]
    pairs = {
        "call": (partial(pd.read_csv, file), partial(dist_sstal.pack, **given)),
        "process": (
            partial(python, "-c", f"import pandas; pandas.read_csv({str(file)!r})"),
            partial(python, "-m", "dist_sstal", "pack", *flags),
        ),
    }
    for name, (read, pack) in pairs.items():
        theirs, ours = seconds(read, pack, out=out)
        case = f"{channels} channels, actions of {action_seconds:g} s, {name}"
        print(f"{case:42} pandas {theirs:5.2f}  pack {ours:5.2f}  {ours / theirs:4.2f} times")


def check(folder: Path, rows: int) -> None:
    random = np.random.default_rng(0)
    features = {video: random.normal(size=(rows, 6)).astype("f4") for video in "abcd"}
    actions = [("walk", start, start + 20) for start in range(10, rows - 30, 100)]
    labels, out = dict.fromkeys(features, actions), folder / f"data-{rows}"
    dist_sstal.pack(features=features, annotations=labels, fps=1, out=out)
    [taken] = seconds(partial(dist_sstal.check, out))
    print(f"check, 4 recordings of {rows:>9,} rows  {taken:6.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for channels, action_seconds in ((3, 2), (9, 30)):  # the second is pooled
            table(Path(scratch), channels, action_seconds)
        for rows in (40_000, 400_000, 4_000_000):
            check(Path(scratch), rows)
