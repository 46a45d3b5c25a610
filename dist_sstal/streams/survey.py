"""Facts about the training videos, from an evenly spaced sample so that start-up stays quick."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np

from dist_sstal.segments import EXACT_SPAN, SAME_SPAN, intersection, length, tiou
from dist_sstal.streams.training_set import TrainingSet

LABEL_SAMPLE = 2000
FEATURE_SAMPLE, FEATURE_ROWS, FEATURE_PIECES = 64, 2048, 128
REMEMBERED = 2048  # videos whose moments are kept
HABIT = 0.2  # of the rarer class's instances
NEIGHBOURS = 16  # later instances that each is tested against for overlap


def spaced(videos: np.ndarray, count: int) -> list[int]:
    return videos[:: -(-len(videos) // count) or 1].tolist()


class Survey:
    def __init__(self, training: TrainingSet) -> None:
        self.training = training
        self.videos = spaced(training.labeled, LABEL_SAMPLE)
        self.labels = [training.labels(video) for video in self.videos]
        self.moments = lru_cache(REMEMBERED)(self._moments)

    @cached_property
    def action_lengths(self) -> np.ndarray:
        return np.concatenate([length(segments[~cut]) for segments, _, cut in self.labels])

    def most_instances(self, row_length: int) -> int:
        """The most labelled instances within so many rows of one video."""
        starts = [np.sort(segments[:, 0]) for segments, *_ in self.labels if len(segments)]
        densest = max(
            (np.searchsorted(s, s + row_length) - np.arange(len(s))).max() for s in starts
        )
        return int(densest)

    @property
    def share_of_classes_per_video(self) -> float:
        training, shares = self.training, []
        for video, (_, classes, _) in zip(self.videos, self.labels, strict=True):
            counts = np.unique_counts(classes).counts
            # Classes seen only once tell how many the unlabelled rest adds (Good and Turing).
            rest = training.rows[video] / max(1, training.labeled_rows[video]) - 1
            shares.append((len(counts) + rest * (counts == 1).sum()) / len(training.classes))
        return float(np.mean([min(1, share) for share in shares if share]))

    @property
    def presence(self) -> np.ndarray:
        """For each class, the share of videos that hold it, as if one more had shown none."""
        training, seen, chances = self.training, [], []
        for video, (_, classes, _) in zip(self.videos, self.labels, strict=True):
            seen.append(np.bincount(classes, minlength=len(training.classes)) > 0)
            # The labelled part of a video that holds the class may still miss all its actions.
            hidden = max(0, 1 - training.labeled_rows[video] / training.rows[video])
            chances.append(1 - hidden ** (training.class_rates * training.rows[video]).clip(min=1))
        return (np.sum(seen, 0) / (np.sum(chances, 0) + 1)).clip(max=1)

    @cached_property
    def coexisting(self) -> np.ndarray:
        """`[classes, classes]`: whether two instances of these classes ever share a span."""
        return self._overlaps > 0

    @property
    def overlaps_freely(self) -> bool:
        return self.overlaps_per_action > 0.5

    @property
    def overlaps_per_action(self) -> float:
        """How many other actions a labelled one overlaps on average, its twins aside."""
        actions = sum(len(own.classes) for own in self.labels)
        return float(self._overlaps[~self.twins].sum() / actions)

    @cached_property
    def _overlaps(self) -> np.ndarray:
        return self._pairs(
            lambda a, b: intersection(a, b) > SAME_SPAN * np.minimum(length(a), length(b))
        )

    @cached_property
    def twins(self) -> np.ndarray:
        """`[classes, classes]`: whether the two mark one span as a habit, and not by chance."""
        counts = np.bincount(
            np.concatenate([own.classes for own in self.labels]),
            minlength=len(self.training.classes),
        )
        return self._pairs(lambda a, b: tiou(a, b) > EXACT_SPAN) > HABIT * np.minimum.outer(
            counts, counts
        )

    def _pairs(self, related: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        """`[classes, classes]`: how many pairs of nearby instances are so related."""
        counts = np.zeros((len(self.training.classes),) * 2)
        for segments, classes, _ in self.labels:
            order = segments[:, 0].argsort()
            segments, classes = segments[order], classes[order]
            for later in range(1, min(len(segments), NEIGHBOURS + 1)):
                found = related(segments[:-later], segments[later:])
                np.add.at(counts, (classes[:-later][found], classes[later:][found]), 1)
        return counts + counts.T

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
