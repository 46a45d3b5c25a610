"""Mean average precision over temporal IoU thresholds, as ActivityNet defines it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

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


def score(
    truth: Mapping[str, Actions], detections: Mapping[str, Actions], thresholds: Sequence[float]
) -> dict[str, Any]:
    """mAP in percent at each threshold in (0, 1], over the classes that occur in `truth`.

    Detections in videos that `truth` lacks are false; those of other classes are left out.
    """
    videos = {video: n for n, video in enumerate(sorted({*truth, *detections}))}
    names = sorted({name for actions in truth.values() for name in counted_labels(actions)})
    classes = {name: n for n, name in enumerate(names)}
    true, found = _flatten(truth, videos, classes), _flatten(detections, videos, classes)
    true = true[counted(true.segments, true.videos, true.classes)]
    scores = np.concatenate([[], *(a.scores for a in detections.values() if a.scores is not None)])

    # Ties go by video and time, so that the order of the input never matters.
    true = true[np.lexsort((*true.segments.T[::-1], true.videos, true.classes))]
    found = found[np.lexsort((*found.segments.T[::-1], found.videos, -scores, found.classes))]
    hits = match(true.spans(len(videos)), found.spans(len(videos)), thresholds) != UNMATCHED
    first = np.searchsorted(found.classes, np.arange(len(names) + 1))
    precision = np.zeros((len(names), len(thresholds)))
    for n, instances in enumerate(np.bincount(true.classes).tolist()):
        precision[n] = 100 * _average_precision(hits[:, first[n] : first[n + 1]], instances)

    keys = [f"{threshold:g}" for threshold in thresholds]
    mean = precision.sum(axis=0) / max(len(names), 1)
    return {
        "mAP": dict(zip(keys, mean.tolist(), strict=True)),
        "average_mAP": float(mean.mean()),
        "videos": len(truth),
        "instances": len(true.classes),
        "detections": len(scores),
        "detections_in_unknown_videos": sum(len(detections[v]) for v in {*detections} - {*truth}),
        "detections_of_unknown_classes": int(first[0]),
        "AP": {
            name: dict(zip(keys, row, strict=True))
            for name, row in zip(names, precision.tolist(), strict=True)
        },
    }


def _flatten(
    actions: Mapping[str, Actions], videos: Mapping[str, int], classes: Mapping[str, int]
) -> _Instances:
    own = actions.values()
    return _Instances(
        np.array([videos[video] for video in actions], np.int64).repeat([len(a) for a in own]),
        np.array([classes.get(label, -1) for a in own for label in a.labels], np.int64),
        np.concatenate([np.empty((0, 2)), *(a.segments for a in own)]),
    )


def _average_precision(hits: np.ndarray, instances: int) -> np.ndarray:
    precision = hits.cumsum(axis=1) / np.arange(1, hits.shape[1] + 1)
    monotone = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
    return (monotone * hits).sum(axis=1) / instances
