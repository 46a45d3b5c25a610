"""What is wrong with each detection, after DETAD (Alwassel et al., ECCV 2018)."""

from enum import IntEnum

import numpy as np

from dist_sstal.metrics.matching import UNMATCHED, match_video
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
    kinds, finder = np.full(len(found), Kind.BACKGROUND), np.full(len(truth), UNMATCHED)
    if not len(truth):
        return kinds, finder
    _, classes = np.unique([*truth.labels, *found.labels], return_inverse=True)
    true_classes, found_classes = np.split(classes, [len(truth)])
    for rows in np.split(np.arange(len(found)), range(_BLOCK, len(found), _BLOCK)):
        overlap = tiou(found.segments[rows, None], truth.segments)
        same = overlap * (found_classes[rows, None] == true_classes)
        own, any_class = same.max(1), overlap.max(1)
        kinds[rows] = np.select(
            [own >= threshold, any_class >= threshold, own >= NEAR, any_class >= NEAR],
            [Kind.DUPLICATE, Kind.WRONG_CLASS, Kind.POOR_BOUNDARIES, Kind.WRONG_CLASS],
            Kind.BACKGROUND,
        )
    partner = match_video(truth, found, threshold)
    [correct] = (partner != UNMATCHED).nonzero()
    kinds[correct], finder[partner[correct]] = Kind.CORRECT, correct
    return kinds, finder
