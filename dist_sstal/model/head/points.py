"""The points of the pyramid: every level's positions in one sequence, finest first."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor


def join_levels(levels: Sequence[Tensor]) -> Tensor:
    """Lay levels end to end along time, each followed by one position of padding."""
    padding = levels[0].new_zeros(levels[0].shape[0], 1, *levels[0].shape[2:])
    return torch.cat([part for level in levels for part in (level, padding)], 1)


def level_sizes(row_length: int, levels: range) -> list[int]:
    return [row_length // 2**level + 1 for level in levels]


class Points(NamedTuple):
    time: Tensor  # [points] position in the row
    level: Tensor  # [points]
    crop: Tensor  # [rows, points] 0 on padding
    levels: range
    row_length: int

    @classmethod
    def of(cls, crop: Tensor, levels: range) -> Points:
        time = torch.arange(crop.shape[1], device=crop.device)
        stacked = torch.cat([time[None], crop])
        joined = join_levels([stacked[:, :: 1 << level] for level in levels])
        sizes = zip(levels, level_sizes(crop.shape[1], levels), strict=True)
        level = torch.cat([time.new_full((size,), level) for level, size in sizes])
        return cls(joined[0].float(), level, joined[1:], levels, crop.shape[1])

    @property
    def stride(self) -> Tensor:
        return self.level.float().exp2()

    def at(self, level: Tensor, position: Tensor) -> Tensor:
        """The number of the point at a level's position, or of the nearest one on that level."""
        first = torch.searchsorted(self.level, level)
        last = torch.searchsorted(self.level, level, right=True) - 1
        return (first + position.long()).clamp(first, last)
