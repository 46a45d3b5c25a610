"""The points of the pyramid: every level's positions in one sequence, finest first."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor


def join_levels(levels: Sequence[Tensor]) -> Tensor:
    """Lay levels end to end along time, each followed by one position of padding."""
    return torch.cat([F.pad(x, (0, 0) * (x.dim() - 2) + (0, 1)) for x in levels], 1)


def level_sizes(row_length: int, levels: int) -> list[int]:
    return [row_length // 2**level + 1 for level in range(levels)]


class Points(NamedTuple):
    time: Tensor  # [points] position in the row
    level: Tensor  # [points]
    crop: Tensor  # [rows, points] 0 on padding

    @classmethod
    def of(cls, crop: Tensor, levels: int) -> Points:
        time = torch.arange(crop.shape[1], device=crop.device)
        stacked = torch.cat([time[None], crop])
        joined = join_levels([stacked[:, :: 1 << level] for level in range(levels)])
        sizes = level_sizes(crop.shape[1], levels)
        level = torch.cat([time.new_full((size,), level) for level, size in enumerate(sizes)])
        return cls(joined[0].float(), level, joined[1:])

    @property
    def stride(self) -> Tensor:
        return self.level.float().exp2()
