"""Measuring the scenes that `augment/scenes.py` swaps."""

from collections.abc import Sequence

import numpy as np

from dist_sstal.config import Config
from dist_sstal.streams.rows import Crop
from dist_sstal.streams.survey import FEATURE_SAMPLE, Survey, spaced


class Scenes:
    """Each is relative to the labelled videos' mean, standardised, and times `augment.offset`."""

    def __init__(self, survey: Survey, config: Config) -> None:
        self.survey, self.config = survey, config
        self._labeled = spaced(survey.training.labeled, FEATURE_SAMPLE)
        self._unlabeled = spaced(survey.training.unlabeled, FEATURE_SAMPLE)

    def draw_offset(self, random: np.random.Generator, swapping: bool) -> np.ndarray:
        """An unlabelled video's scene, to replace a crop's own, or else a likely difference."""
        if not self.config.augment.offset:
            return np.zeros(self.survey.training.channels)
        if swapping:
            return self.of(self._unlabeled[random.integers(len(self._unlabeled))])
        one, other = random.integers(len(self._labeled), size=2)
        return self.of(self._labeled[one]) - self.of(self._labeled[other])

    def fill(self, table: np.ndarray, crops: Sequence[Crop]) -> None:
        """Write a row's scenes under their crops' numbers."""
        table[:] = 0
        table[1 : len(crops) + 1] = [self.of(crop.video) for crop in crops]

    def of(self, video: int) -> np.ndarray:
        mean, deviation = self.survey.channel_statistics
        scale = deviation if self.config.model.standardize else 1
        return self.config.augment.offset * (self.survey.moments(video)[0] - mean) / scale
