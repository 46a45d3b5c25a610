"""Labelled stretches: the parts of a video in which every action is marked.

Stretches are [n, 2] seconds, ascending and apart. None stands for the whole video.
"""

import numpy as np

from dist_sstal.formats.instances import joined, taken
from dist_sstal.segments import Actions, length

LABELED = "[labeled]"  # the label that marks a stretch in any annotation form


def is_mark(label: str) -> bool:
    return label[:1] == "[" and label.casefold().replace(" ", "") in (LABELED, "[labelled]")


def union(spans: np.ndarray) -> np.ndarray:
    """The stretches that `spans` cover, with those that touch or overlap made one."""
    if not len(spans):
        return np.empty((0, 2))
    starts, ends = spans[spans[:, 0].argsort()].T
    reached = np.maximum.accumulate(ends)
    gaps = starts[1:] > reached[:-1]
    return np.stack([starts[np.r_[True, gaps]], reached[np.r_[gaps, True]]], axis=1)


def touching(actions: Actions, stretches: np.ndarray | None) -> Actions:
    """The actions that lie at least partly inside, uncut."""
    if stretches is None:
        return actions
    first, stop = _reached(actions.segments, stretches)
    return taken(actions, stop > first)


def marked(actions: Actions, stretches: np.ndarray | None) -> Actions:
    """`actions` as an annotation file holds them: followed by a mark for each stretch."""
    if stretches is None:
        return actions
    unscored = Actions(actions.segments, actions.labels)
    return joined([unscored, Actions(stretches, [LABELED] * len(stretches))])


def clipped(actions: Actions, stretches: np.ndarray | None) -> Actions:
    """The parts of `actions` that lie inside. An action across two stretches gives two parts."""
    if stretches is None:
        return actions
    first, stop = _reached(actions.segments, stretches)
    counts = (stop - first).clip(min=0)
    rows = np.arange(len(actions)).repeat(counts)
    bounds = stretches[np.arange(len(rows)) + (first + counts - counts.cumsum())[rows]]
    parts = taken(actions, rows)
    return Actions(parts.segments.clip(bounds[:, :1], bounds[:, 1:]), parts.labels, parts.scores)


def _reached(segments: np.ndarray, stretches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The range of stretches that each segment reaches into. A point may lie on an edge."""
    starts, ends = segments.T
    point = length(segments) == 0
    starts, ends = np.nextafter(starts, starts - point), np.nextafter(ends, ends + point)
    return stretches[:, 1].searchsorted(starts, "right"), stretches[:, 0].searchsorted(ends)
