"""Which points may learn which action, for arrays and tensors alike."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

FINEST_RANGE = 4  # a level regresses distances of 2 to 4 of its strides; the finest from 0
SAME_LENGTH = 1e-3  # the shortest action wins a point, and so do those this close to it


def suits[Array: (np.ndarray, Tensor)](
    time: Array, level: Array, segments: Array, levels: range, radius: float
) -> Array:
    """Whether a point lies in an action, near its centre, on the level that fits. All broadcast."""
    stride, left, right = 2.0**level, time - segments[..., 0], segments[..., 1] - time
    farthest = left.clip(min=right)
    long_enough = (farthest >= FINEST_RANGE / 2 * stride) | (level == levels[0])
    short_enough = (farthest <= FINEST_RANGE * stride) | (level == levels[-1])
    central = abs(left - right) < 2 * radius * stride
    return (left > 0) & (right > 0) & central & long_enough & short_enough
