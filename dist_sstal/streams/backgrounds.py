"""Finding the background that video background augmentation (VBA) mixes in."""

from typing import NamedTuple

import numpy as np

from dist_sstal.streams.rows import Crop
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
        outside = np.ones(training.rows[video], bool)
        for start, end in training.instances(video)[0]:
            outside[int(np.ceil(start)) : int(np.floor(end)) + 1] = False
        if video != crop.video and outside.any():
            rows = np.flatnonzero(outside)
            return Background(video, np.roll(rows, random.integers(len(rows)))[: crop.rows])
    return None
