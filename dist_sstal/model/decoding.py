"""From the heads' outputs to scored segments, for pseudo labels and detections alike."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:  # an exported model decodes arrays, without torch
    from torch import Tensor

USUAL_BEST, FAINTEST_BEST = 0.4, 0.15  # a class's scores in one recording


class Candidates(NamedTuple):
    """By falling score, along the second axis."""

    segments: Tensor  # [rows, count, 2]
    classes: Tensor  # [rows, count]
    scores: Tensor  # [rows, count] 0 for padding
    points: Tensor  # [rows, count] the point that proposed each


def best_pairs[Array: (np.ndarray, Tensor)](
    scores: Array, segments: Array, count: int
) -> tuple[Array, Array, Array, Array]:
    """The fields of `Candidates`: the best pairs of a point and a class in each row."""
    rows, points, classes = scores.shape
    best, pairs = _top(scores.reshape(rows, -1), min(count, points * classes))
    chosen = pairs // classes
    return _take(segments, chosen[..., None]), pairs % classes, best, chosen


def leveling_gains[Array: (np.ndarray, Tensor)](
    best: Array, presence: Array, strongest: float = 1
) -> Array:
    """Factors that draw each class's `best` score to the usual one, as surely as it is present."""
    return (USUAL_BEST / best.clip(min=FAINTEST_BEST)) ** (2 * presence - 1).clip(0, strongest)


def _top(values: Any, count: int) -> tuple[Any, Any]:
    if not isinstance(values, np.ndarray):
        return values.topk(count)
    places = (-values).argpartition(count - 1)[:, :count]
    places = _take(places, np.lexsort((places, -_take(values, places))))
    return _take(values, places), places


def _take(values: Any, places: Any) -> Any:
    if isinstance(values, np.ndarray):
        return np.take_along_axis(values, places, 1)
    return values.take_along_dim(places, 1)
