"""Playing a row's crops at other speeds, and carrying features and segments across."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor


class View(NamedTuple):
    """The crops of a row at other speeds or reversed. Position `t` spans `t - 0.5` to `t + 0.5`."""

    crop: Tensor  # [rows, time] numbers the crops from 1; 0 on padding
    extent: Tensor  # [rows, time, 2] the span of each position's crop
    to_source: Tensor  # [rows, time, 2] where each position's span lies in the stored row
    from_source: Tensor  # [rows, time, 2] and the other way


class Replay(NamedTuple):
    """A crop of `rows` stored at `at` is shown there as `shown` rows."""

    at: int
    rows: int
    shown: int
    flipped: bool = False


def build_view(replays: Sequence[Replay], row_length: int) -> View:
    """One row's view, as arrays."""
    crop: Any = np.zeros(row_length, np.int64)
    spans: Any = np.zeros((3, row_length, 2), np.float32)
    extent, to_source, from_source = spans
    for number, (at, rows, shown, flipped) in enumerate(replays, 1):
        crop[at : at + shown] = number
        extent[at : at + shown] = at - 0.5, at + shown - 0.5
        for out, count, total in ((to_source, shown, rows), (from_source, rows, shown)):
            edges = np.arange(count + 1) * (total / count)
            edges = at - 0.5 + (total - edges if flipped else edges)
            out[at : at + count, 0], out[at : at + count, 1] = edges[:-1], edges[1:]
    return View(crop, extent, to_source, from_source)


def at_positions(x: Tensor, positions: Tensor) -> Tensor:
    """`x[row, positions[row]]` for every row."""
    first = torch.arange(len(x), device=x.device).unsqueeze(1) * x.shape[1]
    return (
        x.flatten(0, 1).index_select(0, (first + positions).flatten()).unflatten(0, positions.shape)
    )


def show(features: Tensor, view: View) -> Tensor:
    """The nearest stored row for each position: blending two would smooth raw signals."""
    return at_positions(features, view.to_source.mean(-1).round().long())


def carry(segments: Tensor, spans: Tensor) -> Tensor:
    """Move `[rows, n, 2]` segments, each within one crop, through one of a view's two maps."""
    start, end = segments.unbind(-1)
    cells = torch.stack([(start + 0.5).floor(), (end - 0.5).ceil()], -1).flatten(1)
    cells = cells.clamp(0, spans.shape[1] - 1)
    low, high = spans.take_along_dim(cells.long().unsqueeze(-1), 1).unbind(-1)
    a, b = torch.lerp(low, high, segments.flatten(1) - cells + 0.5).view_as(segments).unbind(-1)
    return torch.stack([torch.minimum(a, b), torch.maximum(a, b)], -1)
