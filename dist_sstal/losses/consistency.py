"""Noisy label learning (NL): the points of one pseudo label should agree on its boundaries."""

from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.losses.contract import Lesson, LossTerm
from dist_sstal.model.head.targets import Targets, one_hot
from dist_sstal.segments import length


class Consistency(LossTerm):
    name = "consistency"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.labeled, self.unlabeled = 0, config.npl.consistency

    def __call__(self, lesson: Lesson) -> Tensor:
        slots = self.config.batch.instances
        return consistency_loss(lesson.prediction.segments, lesson.targets, slots)


def consistency_loss(segments: Tensor, targets: Targets, slots: int) -> Tensor:
    """Each positive's distance from its label's mean prediction, over the label's length."""
    member = (one_hot(targets.slot, slots) * (targets.weight > 0).unsqueeze(-1)).transpose(1, 2)
    errors = (segments - targets.segments) / length(targets.segments).clamp(min=1).unsqueeze(-1)
    means = member @ errors / member.sum(2, keepdim=True).clamp(min=1)
    return (errors - member.transpose(1, 2) @ means).abs().sum(-1) * targets.weight
