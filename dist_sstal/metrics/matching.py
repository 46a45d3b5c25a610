"""Pairing detections with true instances one to one, for every score that needs it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dist_sstal.segments import Actions, length, tiou

UNMATCHED = -1


class Spans(NamedTuple):
    """Only spans of the same group can match. A group is usually one class in one video."""

    segments: np.ndarray
    groups: np.ndarray


def match(
    true: Spans, found: Spans, thresholds: Sequence[float], *, closest_first: bool = False
) -> np.ndarray:
    """[thresholds, detections]: the true instance that each detection gets, or `UNMATCHED`.

    Detections choose in the order given, each the free instance that it overlaps most (the first
    of equals). With `closest_first`, the pairs that overlap most are made first instead.
    """
    detection, instance, overlap = overlaps(true, found, min(thresholds))
    turns = (detection, -overlap) if closest_first else (-overlap, detection)
    order = np.lexsort((instance, *turns))
    partners = np.full((len(thresholds), len(found.groups)), UNMATCHED, np.int32)
    for partner, threshold in zip(partners, thresholds, strict=True):
        taken = np.zeros(len(true.groups), bool)
        pairs = order[overlap[order] >= threshold]
        # A pair that is first in line for both its members is one that a greedy loop would make.
        while len(pairs):
            made = pairs[_is_first(detection[pairs]) & _is_first(instance[pairs])]
            partner[detection[made]], taken[instance[made]] = instance[made], True
            pairs = pairs[(partner[detection[pairs]] == UNMATCHED) & ~taken[instance[pairs]]]
    return partners


def match_video(truth: Actions, found: Actions, threshold: float) -> np.ndarray:
    """In one video, the true action that each detection gets as mAP pairs them, or `UNMATCHED`."""
    assert found.scores is not None
    classes = {label: number for number, label in enumerate({*truth.labels})}
    by_time = np.lexsort(truth.segments.T[::-1])
    ranked = np.lexsort((*found.segments.T[::-1], -found.scores))
    [places] = match(_spans(truth, classes, by_time), _spans(found, classes, ranked), [threshold])
    partner, hit = np.full(len(found), UNMATCHED), places != UNMATCHED
    partner[ranked[hit]] = by_time[places[hit]]
    return partner


def overlaps(
    true: Spans, found: Spans, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The detection, true instance and tIoU of each pair that is near enough for `threshold`."""
    # Complex numbers sort by their real part first: here by group, then by time.
    starts = true.groups + 1j * true.segments[:, 0]
    ends = found.groups + 1j * found.segments[:, 1]
    by_start = starts.argsort()
    reach = 1.0001 * length(found.segments) / threshold + 1e-6
    first = np.searchsorted(starts[by_start], ends - 1j * reach)
    counts = (np.searchsorted(starts[by_start], ends) - first).clip(min=0)
    detection = np.arange(len(counts)).repeat(counts)
    instance = by_start[np.arange(len(detection)) + (first + counts - counts.cumsum())[detection]]
    return detection, instance, tiou(found.segments[detection], true.segments[instance])


def _spans(actions: Actions, classes: Mapping[str, int], order: np.ndarray) -> Spans:
    groups = np.array([classes.get(label, -1) for label in actions.labels], np.int64)
    return Spans(actions.segments[order], groups[order])


def _is_first(values: np.ndarray) -> np.ndarray:
    first = np.zeros(len(values), bool)
    first[np.unique(values, return_index=True)[1]] = True
    return first
