"""Noticing annotations that count frames, which would score 0 against detections in seconds."""

from collections.abc import Mapping

import numpy as np

from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.segments import SAME_SPAN, Actions, tiou

_USUAL_RATES = (5, 10, 12, 15, 20, 24, 25, 29.97, 30, 50, 59.94, 60, 100, 120)
_VIDEOS, _ACTIONS = 50, 100  # as many as are looked at


def seems_to_count_frames(subset: Mapping[str, Entry], found: Mapping[str, Actions]) -> bool:
    """Whether times are all whole, and most actions start after their video's last detection."""
    late = [
        entry.actions.segments[:, 0] > found[video].segments.max()
        for video, entry in subset.items()
        if found.get(video)
    ]
    whole = not any((entry.actions.segments % 1).any() for entry in subset.values())
    every = np.concatenate([np.zeros(0, bool), *late])
    return whole and len(every) >= 3 and every.mean() > 0.75


def fits_as_frames(subset: Mapping[str, Entry], found: Mapping[str, Actions]) -> bool:
    """Whether, at some usual frame rate, over half of the actions have a detection on them."""
    pairs = [
        (entry.actions.segments[:_ACTIONS, None], found[video].segments)
        for video, entry in subset.items()
        if entry.actions and found.get(video)
    ][:_VIDEOS]
    return any(
        np.concatenate([tiou(true / rate, own).max(1) > SAME_SPAN for true, own in pairs]).mean()
        > 0.5
        for rate in _USUAL_RATES
    )
