"""The detector's two losses, summed per row."""

import torch
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.model.head.targets import Targets
from dist_sstal.segments import tiou

FOCAL_ALPHA = 0.25


def focal_loss(logits: Tensor, targets: Targets, smoothing: float = 0.0) -> Tensor:
    """Smallest where the scores equal their targets, soft ones too."""
    truth = targets.classes
    miss = (truth - logits.sigmoid()).abs()
    if smoothing:
        truth = truth * (1 - smoothing) + smoothing / (truth.shape[-1] + 1)
        miss = miss.lerp(1 - miss, (truth - targets.classes).abs())
    entropy = F.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    alpha = 1 - FOCAL_ALPHA + (2 * FOCAL_ALPHA - 1) * truth
    return (entropy * miss.square() * (alpha * targets.class_weight)).sum((1, 2))


def distance_iou_loss(segments: Tensor, targets: Targets) -> Tensor:
    truth = targets.segments
    hull = torch.maximum(segments, truth)[..., 1] - torch.minimum(segments, truth)[..., 0]
    off_center = (segments - truth).mean(-1) / hull.clamp(min=1e-8)
    return ((1 - tiou(segments, truth) + off_center.square()) * targets.weight).sum(1)
