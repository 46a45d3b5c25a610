"""Noisy label learning (NL): the points of one pseudo label should agree on its boundaries."""

from torch import Tensor

from dist_sstal.model.head.targets import Targets, one_hot
from dist_sstal.segments import length


def consistency_loss(segments: Tensor, targets: Targets, slots: int) -> Tensor:
    """Each positive's distance from its label's mean prediction, by length, summed per row."""
    member = (one_hot(targets.slot, slots) * (targets.weight > 0).unsqueeze(-1)).transpose(1, 2)
    errors = (segments - targets.segments) / length(targets.segments).clamp(min=1).unsqueeze(-1)
    means = member @ errors / member.sum(2, keepdim=True).clamp(min=1)
    return ((errors - member.transpose(1, 2) @ means).abs().sum(-1) * targets.weight).sum(1)
