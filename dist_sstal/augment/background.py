"""Video background augmentation (VBA): an action stays what it is before another background."""

import torch
from torch import Tensor


def mix_background(features: Tensor, background: Tensor, share: Tensor) -> Tensor:
    """`λ·x + (1 - λ)·b` on the first rows, with `b` the background and `1 - λ` its share."""
    if not background.shape[1]:
        return features
    mixed = features.to(torch.float32, copy=True)
    mixed[: len(background)].lerp_(background.float(), share.unsqueeze(-1))
    return mixed
