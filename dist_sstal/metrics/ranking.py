"""The detections of all videos by class and score, each a hit or a miss at every threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dist_sstal.formats.instances import counted, counted_labels
from dist_sstal.metrics.matching import UNMATCHED, Spans, match
from dist_sstal.segments import Actions


@dataclass(frozen=True)
class _Instances:
    """The actions of all videos, with videos and classes as numbers."""

    videos: np.ndarray
    classes: np.ndarray  # -1 for a label that the truth lacks
    segments: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> _Instances:
        return _Instances(self.videos[rows], self.classes[rows], self.segments[rows])

    def spans(self, videos: int) -> Spans:
        return Spans(self.segments, self.classes * videos + self.videos)


class Ranking:
    """Over the classes that occur in `truth`."""

    def __init__(
        self,
        truth: Mapping[str, Actions],
        detections: Mapping[str, Actions],
        thresholds: Sequence[float],
    ) -> None:
        self.videos = sorted({*truth, *detections})
        self.classes = sorted({name for own in truth.values() for name in counted_labels(own)})
        videos = {video: n for n, video in enumerate(self.videos)}
        classes = {name: n for n, name in enumerate(self.classes)}
        true, found = _flatten(truth, videos, classes), _flatten(detections, videos, classes)
        true = true[counted(true.segments, true.videos, true.classes)]
        own = [actions.scores for actions in detections.values() if actions.scores is not None]
        scores = np.concatenate([[], *own])

        # Ties go by video and time, so that the order of the input never matters.
        true = true[np.lexsort((*true.segments.T[::-1], true.videos, true.classes))]
        found = found[np.lexsort((*found.segments.T[::-1], found.videos, -scores, found.classes))]
        hits = match(true.spans(len(videos)), found.spans(len(videos)), thresholds) != UNMATCHED
        later = np.arange(len(classes))
        self.instances, self.detections = len(true.classes), len(scores)
        self.of_unknown_classes = int((found.classes < 0).sum())
        self._by_class = list(
            zip(
                np.split(true.videos, true.classes.searchsorted(later))[1:],
                np.split(found.videos, found.classes.searchsorted(later))[1:],
                np.split(hits, found.classes.searchsorted(later), axis=1)[1:],
                strict=True,
            )
        )
        self.widest = max((len(found) for _, found, _ in self._by_class), default=0)
        self._thresholds = len(thresholds)

    def average_precision(self, copies: np.ndarray) -> np.ndarray:
        """[draws, classes, thresholds] in percent, where `copies` is [draws, videos].

        A video counts as often as it has copies. A class without an instance in a draw is NaN.
        """
        areas = np.zeros((len(self.classes), self._thresholds, len(copies)), copies.dtype)
        for area, (true, found, hits) in zip(areas, self._by_class, strict=True):
            # Only the ranks of hits matter, so the misses between them are summed at once.
            [places] = hits.any(axis=0).nonzero()
            if len(places):
                ranked = copies.take(found[: places[-1] + 1], axis=1)
                ranks = np.add.reduceat(ranked, np.r_[0, places[:-1] + 1], axis=1).cumsum(axis=1)
                for own, hit in zip(area, hits[:, places], strict=True):
                    gained = copies.take(found[places[hit]], axis=1)
                    precision = gained.cumsum(axis=1) / ranks.compress(hit, axis=1).clip(min=1)
                    monotone = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
                    own[:] = (monotone * gained).sum(axis=1)
            instances = copies.take(true, axis=1).sum(axis=1)
            area /= np.where(instances, instances, np.nan)
        return 100 * areas.transpose(2, 0, 1)


def _flatten(
    actions: Mapping[str, Actions], videos: Mapping[str, int], classes: Mapping[str, int]
) -> _Instances:
    own = actions.values()
    return _Instances(
        np.array([videos[video] for video in actions], np.int64).repeat([len(a) for a in own]),
        np.array([classes.get(label, -1) for a in own for label in a.labels], np.int64),
        np.concatenate([np.empty((0, 2)), *(a.segments for a in own)]),
    )
