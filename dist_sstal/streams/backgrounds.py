"""Finding the background that video background augmentation (VBA) mixes in."""

from typing import NamedTuple

import numpy as np

from dist_sstal.streams.rows import Crop, rows_inside
from dist_sstal.streams.training_set import TrainingSet

TRIES = 8


class Background(NamedTuple):
    video: int
    rows: np.ndarray

    def read_into(self, training: TrainingSet, out: np.ndarray) -> None:
        """Fill `out` with the rows, repeating them if they are too few."""
        done = 0
        for run in np.split(self.rows, np.flatnonzero(np.diff(self.rows) != 1) + 1):
            training.read_into(out[done : done + len(run)], self.video, int(run[0]))
            done += len(run)
        out[done:] = out[np.arange(done, len(out)) % done]


def find_background(
    random: np.random.Generator, crop: Crop, training: TrainingSet
) -> Background | None:
    """The rows outside the actions of another labelled video, if one with any turns up."""
    for video in random.choice(training.labeled, TRIES).tolist():
        total = int(training.rows[video])
        outside = rows_inside(training.stretches(video), total)
        for spans in (training.labels(video).segments, training.ignored(video)):
            outside &= ~rows_inside(spans, total)
        if video != crop.video and outside.any():
            rows = np.flatnonzero(outside)
            return Background(video, np.roll(rows, random.integers(len(rows)))[: crop.rows])
    return None
