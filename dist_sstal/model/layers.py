"""Layers on packed rows.

Features are `[rows, time, channels]`. `crop` is `[rows, time]`: it numbers the videos of a row from
1, and is 0 on padding. Videos start at multiples of the coarsest stride and lie as far apart as
the backbone asks, so a layer that reads padding as zero never reaches a neighbour at any level.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dist_sstal.model import winograd

_FAR_BELOW = 1e30


def zero_padding(x: Tensor, crop: Tensor) -> Tensor:
    """`x` with its padding zeroed. `crop` may be that of a finer level.

    It is also cast as autocast would, so that several layers reading the result share one copy.
    """
    crop = crop[:, :: int(crop.shape[1] // x.shape[1])]
    if torch.is_autocast_enabled(x.device.type):
        x = x.bfloat16()
    return x * _real(crop, x.dtype)


def _real(crop: Tensor, dtype: torch.dtype) -> Tensor:
    return (crop > 0).unsqueeze(-1).to(dtype)


def uniform(*shape: int, fan_in: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-(fan_in**-0.5), fan_in**-0.5))


def linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.bias)
    return layer


class Conv(nn.Module):
    """Kernel 3 across channels, on input whose padding is zero."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1, bias: float | None = None):
        super().__init__()
        self.stride = stride
        self.weight = uniform(3, outputs, inputs, fan_in=3 * inputs)
        self.bias = None if bias is None else nn.Parameter(torch.full((outputs,), bias))

    def forward(self, x: Tensor) -> Tensor:
        if self.stride == 1 and winograd.pays(x, self.weight):
            return winograd.convolve(x, self.weight, self.bias)
        kernel = _image(self.weight.transpose(0, 1))
        return _rows(F.conv2d(_image(x), kernel, self.bias, (1, self.stride), (0, 1)))


class ConvNormRelu(nn.Module):
    """Padding is zero before it and after it."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.conv, self.norm = Conv(inputs, outputs, stride), nn.LayerNorm(outputs)

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:
        return self.activate(self.conv(x), crop)

    def activate(self, x: Tensor, crop: Tensor) -> Tensor:
        x = self.norm(x)
        return x.mul_(_real(crop[:, :: self.conv.stride], x.dtype)).relu_()


class DepthwiseConv(nn.Module):
    """Kernel 3 per channel, on input whose padding is zero."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.weight = uniform(width, 1, 1, 3, fan_in=3)

    def forward(self, x: Tensor) -> Tensor:
        image = F.conv2d(_image(x), self.weight, None, (1, self.stride), (0, 1), groups=x.shape[-1])
        return _rows(image)


def max_pool(x: Tensor, crop: Tensor) -> Tensor:
    """Halve the length with a kernel of 3 that ignores padding."""
    real = _real(crop, x.dtype)  # arithmetic is several times faster than masked_fill
    pooled = F.max_pool2d(_image(x + (real - 1) * _FAR_BELOW), (1, 3), (1, 2), (0, 1))
    return _rows(pooled) * real[:, ::2]


def sinusoids(crop: Tensor, width: int) -> Tensor:
    """Sines and cosines of each position's distance from the start of its own video."""
    time = torch.arange(crop.shape[1], device=crop.device)
    start = torch.where(crop != F.pad(crop, (1, -1)), time, 0)
    # ONNX has no running maximum, and an exported model's one video starts at 0.
    start = start * 0 if torch.compiler.is_exporting() else start.cummax(1).values
    rates = 10000 ** (-torch.arange(0, width, 2, device=crop.device) / width)
    angles = (time - start).unsqueeze(-1) * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(2) / width**0.5


# A time-major row is a channels-last image of height 1, so these two views copy nothing.
def _image(x: Tensor) -> Tensor:
    return x.unsqueeze(1).permute(0, 3, 1, 2)


def _rows(image: Tensor) -> Tensor:
    return image.permute(0, 2, 3, 1).squeeze(1)
