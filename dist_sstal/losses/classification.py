"""The focal loss on each point's class scores."""

import torch.nn.functional as F
from torch import Tensor

from dist_sstal.losses.contract import Lesson, LossTerm
from dist_sstal.model.head.targets import Targets

FOCAL_ALPHA = 0.25


class Classification(LossTerm):
    name = "classification"

    def __call__(self, lesson: Lesson) -> Tensor:
        return focal_loss(
            lesson.prediction.logits, lesson.targets, self.config.loss.label_smoothing
        )


def focal_loss(logits: Tensor, targets: Targets, smoothing: float = 0.0) -> Tensor:
    """Smallest where the scores equal their targets, soft ones too."""
    truth = targets.classes
    miss = (truth - logits.sigmoid()).abs()
    if smoothing:
        truth = truth * (1 - smoothing) + smoothing / (truth.shape[-1] + 1)
        miss = miss.lerp(1 - miss, (truth - targets.classes).abs())
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    alpha = 1 - FOCAL_ALPHA + (2 * FOCAL_ALPHA - 1) * truth
    return (entropy * miss.square() * (alpha * targets.class_weight)).sum(-1)
