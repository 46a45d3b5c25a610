"""Taking the local mean out of half of the first layer's channels.

Features drift with the person, the place and the device. Channels without their mean are blind to
that, and the others keep the level for the classes that it tells apart.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.config import Model
from dist_sstal.model.layers import Conv, ConvNormRelu

PRIOR_ROWS = 8  # a clip of few rows is mostly action, so its mean is shrunk as if by these zeros


class CenteredConv(Conv):
    """The first half of its outputs see the input without its local mean."""

    def __init__(self, inputs: int, stride: int, config: Model) -> None:
        super().__init__(inputs, config.width, stride)
        self.config = config

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:  # type: ignore[override]
        config, half = self.config, self.config.width // 2
        shift = F.linear(local_means(x, crop, config), self.weight[:, :half].sum(0))
        y = super().forward(x).unflatten(1, (-1, config.coarsest_stride // self.stride))
        return (y - F.pad(shift, (0, config.width - half)).unsqueeze(2)).flatten(1, 2)


class CenteredLayer(ConvNormRelu):
    def __init__(self, inputs: int, stride: int, config: Model) -> None:
        super().__init__(inputs, config.width, stride)
        self.conv = CenteredConv(inputs, stride, config)

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:
        return self.activate(self.conv(x, crop), crop)


def local_means(x: Tensor, crop: Tensor, config: Model) -> Tensor:
    """For each coarsest stride, the mean of its video's rows within `config.centering` of it."""
    stride = config.coarsest_stride
    radius = config.aligned(config.centering) // stride
    sums = x.unflatten(1, (-1, stride)).sum(2, dtype=torch.float32)
    counts = (crop > 0).float().unflatten(1, (-1, stride)).sum(2, keepdim=True)
    owner = crop[:, ::stride]
    place = torch.arange(owner.shape[1], device=x.device)
    near = place[:, None] + torch.arange(2 * radius + 1, device=x.device)
    same = F.pad(owner, (radius, radius))[:, near] == owner.unsqueeze(-1)
    first, end = place - same[..., :radius].sum(-1), place + same[..., radius:].sum(-1)
    # In float32, the difference of two running sums would depend on the videos before.
    before = F.pad(torch.cat([sums, counts], -1), (0, 0, 1, 0)).double().cumsum(1)
    row = torch.arange(len(x), device=x.device)[:, None]
    totals = (before[row, end.clamp(max=owner.shape[1])] - before[row, first.clamp(min=0)]).float()
    return totals[..., :-1] / (totals[..., -1:] + PRIOR_ROWS)
