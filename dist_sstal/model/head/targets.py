"""What each point should predict."""

import math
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
    inside: Tensor | None = None  # [rows, points, classes] the actions that a point lies in


def assign(
    points: Points, instances: Instances, classes: int, radius: float, truth: Tensor | None = None
) -> Targets:
    """Match points near an instance's centre, on the level that fits it. The shortest one wins.

    `truth` is `[rows, slots, classes]`, the scores to teach in place of a 1 for the class.
    """
    slots, near = instances.weight.shape[1], _near_centres(points, instances.segments, radius)
    fits = suits(
        points.time[near], points.level[near], instances.segments[:, :, None], points.levels, radius
    )
    fits &= (instances.weight > 0).unsqueeze(-1)
    fits &= points.crop.gather(1, near.flatten(1)).view_as(near) > 0

    def least(values: Tensor, among: Tensor) -> Tensor:
        """For each point, the least of the values that instances offer it."""
        offered = torch.where(among, values, torch.inf).flatten(1)
        unmatched = offered.new_full(points.crop.shape, torch.inf)
        return unmatched.scatter_reduce_(1, near.flatten(1), offered, "amin")

    lengths = length(instances.segments).unsqueeze(-1)
    shortest = least(lengths, fits)
    excess = lengths - shortest.gather(1, near.flatten(1)).view_as(near)
    numbers = torch.arange(slots, device=near.device).float().unsqueeze(-1)
    slot = least(numbers, fits & (excess == 0)).nan_to_num(posinf=0).long()

    named = one_hot(instances.classes, classes)
    truth = named if truth is None else truth
    won = ((fits & (excess <= SAME_LENGTH)).unsqueeze(-1) * truth.unsqueeze(2)).flatten(1, 2)
    scores = truth.new_zeros(*points.crop.shape, classes)
    scores.scatter_reduce_(1, near.flatten(1).unsqueeze(-1).expand_as(won), won, "amax")

    weight = instances.weight.gather(1, slot) * shortest.isfinite()
    doubtful = _covered(points, instances.segments, named * instances.ignored.unsqueeze(-1))
    known = (instances.weight > 0) | instances.ignored  # a cut action's class is still known
    negative = (1 - doubtful) * (points.crop > 0).float().unsqueeze(-1)
    return Targets(
        classes=scores,
        class_weight=negative.lerp(weight.unsqueeze(-1), scores.sign()),
        segments=instances.segments.take_along_dim(slot.unsqueeze(-1), 1),
        weight=weight,
        slot=slot,
        inside=_covered(points, instances.segments, truth * known.unsqueeze(-1)),
    )


def _near_centres(points: Points, segments: Tensor, radius: float) -> Tensor:
    """`[rows, slots, n]`: the few points of each level that may lie within an instance's radius."""
    level = torch.arange(points.levels.start, points.levels.stop, device=segments.device)[:, None]
    steps = torch.arange(1, math.ceil(min(2 * radius, points.row_length)) + 1, device=level.device)
    before = (segments.mean(-1)[..., None, None] / 2.0**level - radius).floor().clamp(min=-1)
    return points.at(level, before + steps).flatten(2)


def _covered(points: Points, segments: Tensor, amounts: Tensor) -> Tensor:
    """For each point, `amounts[rows, slots, classes]` summed over the segments that it lies in."""
    start, end = segments.unbind(-1)
    first, stop = (edge.clamp(0, points.row_length).long() for edge in (start + 1, end.ceil()))
    amounts = amounts.mT
    changes = amounts.new_zeros(*amounts.shape[:2], points.row_length + 1)
    for edge, sign in ((first, 1), (stop.maximum(first), -1)):
        changes.scatter_add_(2, edge.unsqueeze(1).expand_as(amounts), sign * amounts)
    return changes.cumsum(2).mT.index_select(1, points.time.long()).clamp(0, 1)


def one_hot(numbers: Tensor, count: int) -> Tensor:
    return (numbers.unsqueeze(-1) == torch.arange(count, device=numbers.device)).float()
