"""What is wrong with each detection, after DETAD (Alwassel et al., ECCV 2018)."""

from enum import IntEnum

import numpy as np

from dist_sstal.segments import Actions, tiou

NEAR = 0.1  # below this tIoU with every true action, a detection lies on background
_BLOCK = 512  # detections at a time, which bounds the memory for long videos


class Kind(IntEnum):
    CORRECT = 0
    WRONG_CLASS = 1  # DETAD's wrong label and confusion errors together
    POOR_BOUNDARIES = 2
    DUPLICATE = 3
    BACKGROUND = 4


def diagnose(truth: Actions, found: Actions, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    """In one video, each detection's `Kind`, and each true action's detection or -1 for a miss.

    Matching is that of mAP, best score first, so dropping low scores changes no other verdict.
    """
    assert found.scores is not None
    kinds, finder = np.full(len(found), Kind.BACKGROUND), np.full(len(truth), -1)
    if not len(truth):
        return kinds, finder
    _, classes = np.unique([*truth.labels, *found.labels], return_inverse=True)
    true_classes, found_classes = np.split(classes, [len(truth)])
    by_time = np.lexsort(truth.segments.T[::-1])
    ranked = np.lexsort((*found.segments.T[::-1], -found.scores))
    for rows in np.split(ranked, range(_BLOCK, len(ranked), _BLOCK)):
        overlap = tiou(found.segments[rows, None], truth.segments[by_time])
        same = overlap * (found_classes[rows, None] == true_classes[by_time])
        own, any_class = same.max(1), overlap.max(1)
        kinds[rows] = np.select(
            [own >= threshold, any_class >= threshold, own >= NEAR, any_class >= NEAR],
            [Kind.DUPLICATE, Kind.WRONG_CLASS, Kind.POOR_BOUNDARIES, Kind.WRONG_CLASS],
            Kind.BACKGROUND,
        )
        for row, fit in zip(rows[own >= threshold], same[own >= threshold], strict=True):
            free = fit * (finder[by_time] < 0)
            if free.max() >= threshold:
                kinds[row], finder[by_time[free.argmax()]] = Kind.CORRECT, row
    return kinds, finder
