"""Scoring generated detections against the real annotations. Only our time includes start-up."""

import functools
import math
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.bench import PEER, Bench, Case, Result
from benchmarks.corpus import ACTIVITYNET_VALIDATION, THUMOS14_TEST, Source
from dist_sstal.formats.annotations import classes_of
from dist_sstal.formats.detections import write_detections
from dist_sstal.segments import Actions, length


def peer(source: Source, count: int, bench: Bench) -> Result:
    words = (bench.data / source.file, source.subset, _detections(source, count, bench))
    return bench.repeat("runs", lambda done: (1, done.answer), PEER, bench.peer, "evaluate", *words)


def ours(source: Source, count: int, thresholds: np.ndarray, bench: Bench) -> Result:
    return bench.whole_runs(
        "dist_sstal",
        "evaluate",
        f"--annotations={bench.data / source.file}",
        f"--subset={source.subset}",
        f"--detections={_detections(source, count, bench)}",
        f"--tiou={','.join(f'{threshold:.2f}' for threshold in thresholds)}",
    )


@functools.cache
def _detections(source: Source, count: int, bench: Bench) -> Path:
    """True instances with their ends moved, a fifth of them under some other class."""
    entries = {name: entry for name, entry in source.entries(bench).items() if len(entry.actions)}
    each = 2 if bench.quick else math.ceil(count / len(entries))
    random, classes, found = np.random.default_rng(0), np.array(sorted(classes_of(entries))), {}
    for name, entry in entries.items():
        picks = random.integers(len(entry.actions), size=each)
        segments, labels = entry.actions.segments[picks], np.array(entry.actions.labels)[picks]
        moved = segments + 0.3 * length(segments)[:, None] * random.standard_normal((each, 2))
        labels = np.where(random.random(each) < 0.2, random.choice(classes, each), labels)
        found[name] = Actions(np.sort(moved).clip(0), labels.tolist(), random.random(each))
    path = bench.folder() / "detections.json"
    write_detections(path, found)
    return path


CASES = [
    Case("evaluate", "peer", partial(peer, THUMOS14_TEST, 30_000)),
    Case("evaluate", "ours", partial(ours, THUMOS14_TEST, 30_000, np.linspace(0.3, 0.7, 5))),
    Case(
        "evaluate-activitynet",
        "ours",
        partial(ours, ACTIVITYNET_VALIDATION, 500_000, np.linspace(0.5, 0.95, 10)),
    ),
]
