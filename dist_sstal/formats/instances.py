"""Which annotated instances count."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from dist_sstal.segments import Actions, length


def counted(segments: np.ndarray, *groups: np.ndarray) -> np.ndarray:
    """The ascending rows that count: of positive length, and no repeat of an earlier row.

    `groups` are the columns that tell equal spans apart, such as the class and the video.
    """
    columns = np.array([*segments.T, *groups])
    order = np.lexsort(columns)
    new = np.ones(len(order), bool)
    new[1:] = np.diff(columns[:, order]).any(axis=0)
    return np.sort(order[new & (length(segments)[order] > 0)])


def distinct(actions: Actions) -> Actions:
    """`actions` in their order, without those that are repeated, of zero length or reversed."""
    numbers: dict[str, int] = {}
    classes = np.array([numbers.setdefault(label, len(numbers)) for label in actions.labels])
    return taken(actions, counted(actions.segments, classes))


def counted_labels(actions: Actions) -> set[str]:
    """The classes of the instances that count."""
    return {*compress(actions.labels, (length(actions.segments) > 0).tolist())}


def taken(actions: Actions, rows: np.ndarray) -> Actions:
    """The given rows of `actions`, as numbers or as a mask."""
    labels = [actions.labels[row] for row in np.arange(len(actions))[rows].tolist()]
    scores = None if actions.scores is None else actions.scores[rows]
    return Actions(actions.segments[rows], labels, scores)


def joined(parts: Sequence[Actions]) -> Actions:
    scores = [part.scores for part in parts if part.scores is not None]
    return Actions(
        np.concatenate([part.segments for part in parts]),
        [label for part in parts for label in part.labels],
        np.concatenate(scores) if scores else None,
    )


def from_rows(rows: list[tuple[str, float, float]], scores: list[float] | None = None) -> Actions:
    """The actions of (label, start, end) rows."""
    segments = np.array([row[1:] for row in rows], np.float64).reshape(-1, 2)
    labels = [row[0] for row in rows]
    return Actions(segments, labels, None if scores is None else np.array(scores, np.float64))
