"""Which annotated instances count."""

import numpy as np

from dist_sstal.segments import Actions


def distinct(actions: Actions) -> Actions:
    """`actions` in their order, without those that are repeated, of zero length or reversed."""
    first: dict[tuple[str, float, float], int] = {}
    for row, (start, end) in enumerate(actions.segments.tolist()):
        if start < end:
            first.setdefault((actions.labels[row], start, end), row)
    kept = np.fromiter(first.values(), np.intp)
    scores = None if actions.scores is None else actions.scores[kept]
    return Actions(actions.segments[kept], [label for label, _, _ in first], scores)


def from_rows(rows: list[tuple[str, float, float]], scores: list[float] | None = None) -> Actions:
    """The actions of (label, start, end) rows."""
    segments = np.array([row[1:] for row in rows], np.float64).reshape(-1, 2)
    labels = [row[0] for row in rows]
    return Actions(segments, labels, None if scores is None else np.array(scores, np.float64))
