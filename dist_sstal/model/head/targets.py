"""What each point should predict."""

from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.model.head.matching import SAME_LENGTH, suits
from dist_sstal.model.head.points import Points
from dist_sstal.segments import length
from dist_sstal.streams.batch import Instances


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
    time, segments = points.time[:, None], instances.segments[:, None]
    real = (points.crop > 0).unsqueeze(-1)
    inside = (segments[..., 0] < time) & (time < segments[..., 1])  # [rows, points, slots]
    fits = suits(time, points.level[:, None], segments, levels, radius)
    fits &= real & (instances.weight[:, None] > 0)

    lengths = torch.where(fits, length(instances.segments)[:, None], torch.inf)
    shortest, slot = lengths.min(-1)
    winners = fits & (lengths <= shortest.unsqueeze(-1) + SAME_LENGTH)
    named = one_hot(instances.classes, classes)
    scores = (winners.float() @ (named if truth is None else truth)).clamp(max=1)
    doubtful = (inside & instances.ignored[:, None]).float() @ named > 0

    weight = instances.weight.gather(1, slot) * shortest.isfinite()
    negative = ~doubtful & real
    return Targets(
        classes=scores,
        class_weight=torch.where(scores > 0, weight.unsqueeze(-1), negative),
        segments=instances.segments.take_along_dim(slot.unsqueeze(-1), 1),
        weight=weight,
        slot=slot,
    )


def one_hot(numbers: Tensor, count: int) -> Tensor:
    return (numbers.unsqueeze(-1) == torch.arange(count, device=numbers.device)).float()
