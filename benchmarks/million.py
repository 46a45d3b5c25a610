"""A rank's time and memory up to its first batch, with a thousand videos and with a million.

    python -m benchmarks.million [VIDEOS]

Each case runs in a fresh process. Importing torch, the same for all, is not counted.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from dist_sstal.segments import Actions
from dist_sstal.store.contents import Contents, joined, shard_name
from dist_sstal.store.manifest import MANIFEST, Labels, Manifest, Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import Video, write_shard

ROWS, CHANNELS, CLASSES, INSTANCES = 64, 8, 200, 2
SHARD = 1000  # videos
# The share of the videos that is annotated, and --labeled; "list" stands for a file of ids.
CASES = {
    "all labelled, --labeled 0.1": (1.0, "0.1"),
    "all labelled, --labeled FILE": (1.0, "list"),
    "1% labelled": (0.01, None),
}


def build(folder: Path, videos: int, annotated: float) -> None:
    """All shards are links to one file; the ids and labels differ. A tenth go in `ids.txt`."""
    folder.mkdir()
    random, none = np.random.default_rng(0), Actions(np.empty((0, 2)), [])
    values = random.normal(size=(SHARD, ROWS, CHANNELS)).astype("f2")
    with (folder / shard_name(0)).open("wb") as file:
        part = write_shard(file, 0, 0, (Video("", Role.LABELED, v, 1, ROWS, none) for v in values))
    for shard in range(1, videos // SHARD):
        os.link(folder / shard_name(0), folder / shard_name(shard))
    labeled = np.arange(videos) < annotated * videos
    index = replace(
        joined([part] * (videos // SHARD)),
        role=np.where(labeled, Role.LABELED, Role.UNLABELED).astype("u1"),
        shard=np.arange(videos, dtype="i4") // SHARD,
    )
    first = np.concatenate([[0], (INSTANCES * labeled).cumsum()])
    segments = random.uniform(2, ROWS / 2, (first[-1], 2)).cumsum(1)
    labels = Labels(first, segments, random.integers(CLASSES, size=first[-1], dtype="i4"))
    ids = [f"v_{video:011d}" for video in range(videos)]
    contents = Contents(ids, index, labels, [f"class {number:03d}" for number in range(CLASSES)])
    manifest, tables = contents.files(folder, Manifest.blank(stride=1, window=1, channels=CHANNELS))
    listing = "\n".join(ids[::10]).encode()
    for name, content in (tables | {MANIFEST: manifest, "ids.txt": listing}).items():
        (folder / name).write_bytes(content)


def start(folder: Path, labeled: str | None) -> tuple[float, float]:
    """CPU seconds and the process's peak megabytes, on the path that `train` takes."""
    from dist_sstal.config import Config
    from dist_sstal.streams.batch import Needs
    from dist_sstal.streams.loader import Loader
    from dist_sstal.streams.split import choose_labeled
    from dist_sstal.streams.survey import Survey
    from dist_sstal.streams.training_set import TrainingSet
    from dist_sstal.training.defaults import resolve

    began = time.process_time()
    data = PackedData(folder)
    chosen = choose_labeled(data, str(folder / "ids.txt") if labeled == "list" else labeled, 0)
    survey = Survey(TrainingSet(data, chosen, Config().model))
    config = resolve({"burn_in": 0}, survey, ranks=1)
    _ = survey.coexisting, survey.channel_statistics
    next(Loader(survey, config, Needs(config.model.coarsest_stride, 0, True), {}).batches(1))
    return time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def measure(videos: int, annotated: float, labeled: str | None) -> tuple[float, float]:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as scratch, fresh:
        fresh.submit(build, Path(scratch) / "data", videos, annotated).result()
        return fresh.submit(start, Path(scratch) / "data", labeled).result()


def main(videos: int = 1_000_000) -> None:
    print(f"{'':30}{'1,000 videos':>22}{f'{videos:,} videos':>22}")
    for name, case in CASES.items():
        figures = (measure(count, *case) for count in (SHARD, videos))
        print(f"{name:30}" + "".join(f"{s:8.2f} CPU s{mb:5.0f} MB" for s, mb in figures))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
