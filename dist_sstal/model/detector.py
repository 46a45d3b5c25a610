"""ActionFormer (Zhang, Wu and Li, ECCV 2022): embedding, pyramid and two shared heads."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from dist_sstal.config import Model
from dist_sstal.model.backbones.blocks import ConvBlock, TransformerBlock
from dist_sstal.model.head.points import Points, join_levels, level_sizes
from dist_sstal.model.layers import Conv, ConvNormRelu, sinusoids, zero_padding

PRIOR_SCORE = 0.01


class Prediction(NamedTuple):
    logits: Tensor  # [rows, points, classes]
    segments: Tensor  # [rows, points, 2], in positions of the row


class Head(nn.Module):
    def __init__(self, width: int, outputs: int, bias: float) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(ConvNormRelu(width, width) for _ in range(2))
        self.output = Conv(width, outputs, bias=bias)

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:
        for layer in self.hidden:
            x = layer(x, crop)
        return self.output(x).float()


class Detector(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: Model, channels: int, classes: int) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.bf16 = False
        self.recompute = False
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))
        self.embedding = nn.ModuleList([ConvNormRelu(channels, width), ConvNormRelu(width, width)])
        self.blocks = nn.ModuleList(_block(config, index) for index in range(config.blocks))
        self.level_norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(config.levels))
        self.classifier = Head(width, classes, bias=math.log(PRIOR_SCORE / (1 - PRIOR_SCORE)))
        self.regressor = Head(width, 2, bias=0.0)
        self.level_scales = nn.Parameter(torch.ones(config.levels))

    def standardize(self, features: Tensor) -> Tensor:
        """Stored features as `forward` takes them."""
        if not self.config.standardize:
            return features.float()
        return (features - self.mean) / self.deviation

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor | None = None) -> Prediction:
        """`gates` is `[rows, blocks, 2]`, the drop-path factors; the caller owns all randomness."""
        if gates is None:
            gates = self.mean.new_ones(len(x), len(self.blocks), 2)
        points = Points.of(crop, self.config.levels)
        with torch.autocast(x.device.type, torch.bfloat16, self.bf16, cache_enabled=False):
            pyramid = join_levels(self._pyramid(x, crop, gates))
            logits = self.classifier(pyramid, points.crop)
            distances = self.regressor(pyramid, points.crop)
        sizes = level_sizes(crop.shape[1], self.config.levels)
        scales = torch.cat(
            [s.expand(size) for s, size in zip(self.level_scales, sizes, strict=True)]
        )
        left, right = (distances * (scales * points.stride)[:, None]).relu().unbind(-1)
        return Prediction(logits, torch.stack([points.time - left, points.time + right], -1))

    def _pyramid(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        x = zero_padding(x, crop)
        for layer in self.embedding:
            x = layer(x, crop)
        if self.config.positions:
            x = x + sinusoids(crop, self.config.width)
        outputs = []
        for block, gate in zip(self.blocks, gates.unbind(1), strict=True):
            if self.recompute and torch.is_grad_enabled():
                x = checkpoint(block, x, crop, gate, use_reentrant=False, preserve_rng_state=False)
            else:
                x = block(x, crop, gate)
            crop = crop[:, :: crop.shape[1] // x.shape[1]]
            outputs.append((x, crop))
        levels = zip(self.level_norms, outputs[-self.config.levels :], strict=True)
        return [zero_padding(norm(x), crop) for norm, (x, crop) in levels]


def _block(config: Model, index: int) -> nn.Module:
    stride = 1 if index <= config.blocks - config.levels else 2
    if config.backbone == "cnn":
        return ConvBlock(config.width, stride)
    is_global = config.global_last_level and index == config.blocks - 1
    reach = None if is_global else config.window // 2
    return TransformerBlock(config.width, config.heads, stride, reach)
