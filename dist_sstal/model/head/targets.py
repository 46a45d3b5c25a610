"""What each point should predict."""

from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.model.head.points import Points
from dist_sstal.segments import length
from dist_sstal.streams.batch import Instances

FINEST_RANGE = 4  # a level regresses distances of 2 to 4 of its strides; the finest from 0
SAME_LENGTH = 1e-3


class Targets(NamedTuple):
    classes: Tensor  # [rows, points, classes] the scores to give
    class_weight: Tensor  # [rows, points, classes]
    segments: Tensor  # [rows, points, 2]
    weight: Tensor  # [rows, points] above 0 on positive points only
    slot: Tensor  # [rows, points] the instance that a positive point belongs to


def assign(
    points: Points,
    instances: Instances,
    classes: int,
    levels: int,
    radius: float,
    truth: Tensor | None = None,
) -> Targets:
    """Match points near an instance's centre, on the level that fits it. The shortest one wins.

    `truth` is `[rows, slots, classes]`, the scores to teach in place of a 1 for the class.
    """
    time, stride, level = points.time[:, None], points.stride[:, None], points.level[:, None]
    start, end = instances.segments[:, None].unbind(-1)
    left, right = time - start, end - time  # [rows, points, slots]
    inside = (torch.minimum(left, right) > 0) & (points.crop > 0).unsqueeze(-1)
    farthest = torch.maximum(left, right)
    lower = torch.where(level == 0, 0, FINEST_RANGE / 2 * stride)
    upper = torch.where(level == levels - 1, torch.inf, FINEST_RANGE * stride)
    central = (left - right).abs() < 2 * radius * stride
    fits = inside & central & (farthest >= lower) & (farthest <= upper)
    fits &= instances.weight[:, None] > 0

    lengths = torch.where(fits, length(instances.segments)[:, None], torch.inf)
    shortest, slot = lengths.min(-1)
    winners = fits & (lengths <= shortest.unsqueeze(-1) + SAME_LENGTH)
    named = one_hot(instances.classes, classes)
    scores = (winners.float() @ (named if truth is None else truth)).clamp(max=1)
    doubtful = (inside & instances.ignored[:, None]).float() @ named > 0

    weight = instances.weight.gather(1, slot) * shortest.isfinite()
    negative = ~doubtful & (points.crop > 0).unsqueeze(-1)
    return Targets(
        classes=scores,
        class_weight=torch.where(scores > 0, weight.unsqueeze(-1), negative),
        segments=instances.segments.take_along_dim(slot.unsqueeze(-1), 1),
        weight=weight,
        slot=slot,
    )


def one_hot(numbers: Tensor, count: int) -> Tensor:
    return (numbers.unsqueeze(-1) == torch.arange(count, device=numbers.device)).float()
