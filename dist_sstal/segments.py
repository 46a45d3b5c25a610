"""Segment arithmetic for arrays and tensors alike. A segment is a last axis of (start, end)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

SAME_SPAN, EXACT_SPAN = 0.5, 0.85  # in tIoU


@dataclass(frozen=True)
class Actions:
    """One video's true or detected actions."""

    segments: np.ndarray  # [n, 2] float64, in seconds
    labels: list[str]
    scores: np.ndarray | None = None  # [n] float64; detections only

    def __len__(self) -> int:
        return len(self.labels)


def length[Array: (np.ndarray, Tensor)](segments: Array) -> Array:
    return segments[..., 1] - segments[..., 0]


def intersection[Array: (np.ndarray, Tensor)](a: Array, b: Array) -> Array:
    """The length that `a` and `b` share, broadcast over their leading axes."""
    return (a[..., 1].clip(max=b[..., 1]) - a[..., 0].clip(min=b[..., 0])).clip(min=0)


def tiou[Array: (np.ndarray, Tensor)](a: Array, b: Array) -> Array:
    """Temporal intersection over union, broadcast over the leading axes."""
    shared = intersection(a, b)
    return shared / (length(a) + length(b) - shared).clip(min=1e-8)


def rivals[Array: (np.ndarray, Tensor)](
    a: Array, b: Array, same_class: Array, coexisting: Array
) -> Array:
    """Whether at most one of `a` and `b` can be right.

    Classes compete for a span unless they are `coexisting`: seen together in the labelled videos.
    """
    covered = intersection(a, b) > SAME_SPAN * length(a).clip(max=length(b))
    repeated = same_class & (tiou(a, b) > SAME_SPAN)
    return repeated | (covered & ~coexisting)


def neighbourhoods(segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For segments sorted by start, the range of places that holds all that each one touches."""
    starts, ends = segments[:, 0], segments[:, 1]
    first = np.searchsorted(np.maximum.accumulate(ends), starts)
    return first, np.searchsorted(starts, ends, side="right")
