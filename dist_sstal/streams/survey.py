"""Facts about the training videos, from an evenly spaced sample so that start-up stays quick."""

from functools import cached_property, lru_cache

import numpy as np

from dist_sstal.segments import SAME_SPAN, intersection, length
from dist_sstal.streams.training_set import TrainingSet

LABEL_SAMPLE = 2000
FEATURE_SAMPLE, FEATURE_ROWS, FEATURE_PIECES = 64, 2048, 128
REMEMBERED = 2048  # videos whose moments are kept
NEIGHBOURS = 16  # later instances that each is tested against for overlap


def spaced(videos: np.ndarray, count: int) -> list[int]:
    return videos[:: -(-len(videos) // count) or 1].tolist()


class Survey:
    def __init__(self, training: TrainingSet) -> None:
        self.training = training
        self.videos = spaced(training.labeled, LABEL_SAMPLE)
        self.instances = [training.instances(video) for video in self.videos]
        self.moments = lru_cache(REMEMBERED)(self._moments)

    @cached_property
    def action_lengths(self) -> np.ndarray:
        return np.concatenate([length(segments) for segments, _ in self.instances])

    @property
    def video_lengths(self) -> np.ndarray:
        return self.training.rows[self.training.labeled]

    def most_instances(self, row_length: int) -> int:
        """The most labelled instances within so many rows of one video."""
        starts = [np.sort(segments[:, 0]) for segments, _ in self.instances if len(segments)]
        densest = max(
            (np.searchsorted(s, s + row_length) - np.arange(len(s))).max() for s in starts
        )
        return int(densest)

    @property
    def share_of_classes_per_video(self) -> float:
        present = [len(set(classes)) for _, classes in self.instances if len(classes)]
        return float(np.mean(present)) / len(self.training.classes)

    @cached_property
    def coexisting(self) -> np.ndarray:
        """`[classes, classes]`: whether two instances of these classes ever share a span."""
        together = np.zeros((len(self.training.classes),) * 2, bool)
        for segments, classes in self.instances:
            order = segments[:, 0].argsort()
            segments, classes = segments[order], classes[order]
            for later in range(1, min(len(segments), NEIGHBOURS + 1)):
                a, b = segments[:-later], segments[later:]
                shared = intersection(a, b) > SAME_SPAN * np.minimum(length(a), length(b))
                together[classes[:-later][shared], classes[later:][shared]] = True
        return together | together.T

    @cached_property
    def channel_statistics(self) -> tuple[np.ndarray, np.ndarray]:
        """Each channel's mean and standard deviation in the labelled videos."""
        sample = map(self.moments, spaced(self.training.labeled, FEATURE_SAMPLE))
        means, variances, rows = map(np.array, zip(*sample, strict=True))
        mean = np.average(means, 0, rows)
        deviation = np.sqrt(np.average(variances + (means - mean) ** 2, 0, rows))
        # A channel that is constant here may not be elsewhere, and must not be blown up there.
        constant = deviation <= 1e-6 * np.abs(mean)
        return mean, np.where(constant, deviation.max() or 1, deviation)

    def _moments(self, video: int) -> tuple[np.ndarray, np.ndarray, int]:
        """A video's channel means and variances, and the number of rows behind them."""
        rows = int(self.training.rows[video])
        pieces = 1 if rows <= FEATURE_ROWS else FEATURE_PIECES  # spread over a long video
        size = min(rows, FEATURE_ROWS // pieces)
        sample = np.empty((pieces, size, self.training.channels), np.float64)
        for piece, start in zip(sample, np.linspace(0, rows - size, pieces), strict=True):
            self.training.read_into(piece, video, int(start))
        return sample.mean((0, 1)), sample.var((0, 1)), pieces * size
