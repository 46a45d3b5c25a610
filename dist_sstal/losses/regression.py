"""The distance-IoU loss on each positive point's segment."""

import torch
from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.losses.contract import Lesson, LossTerm
from dist_sstal.model.head.targets import Targets
from dist_sstal.segments import tiou


class Regression(LossTerm):
    name = "regression"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.labeled = config.loss.regression_weight
        self.unlabeled = self.labeled * config.npl.regression

    def __call__(self, lesson: Lesson) -> Tensor:
        return distance_iou_loss(lesson.prediction.segments, lesson.targets)


def distance_iou_loss(segments: Tensor, targets: Targets) -> Tensor:
    truth = targets.segments
    hull = torch.maximum(segments, truth)[..., 1] - torch.minimum(segments, truth)[..., 0]
    off_center = (segments - truth).mean(-1) / hull.clamp(min=1e-8)
    return (1 - tiou(segments, truth) + off_center.square()) * targets.weight
