"""The detector, after ActionFormer: an embedding, a backbone's pyramid and two shared heads."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from dist_sstal.config import Model
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.model.centering import CenteredLayer
from dist_sstal.model.head.layers import Head
from dist_sstal.model.head.points import Points, join_levels, level_sizes
from dist_sstal.model.layers import ConvNormRelu, sinusoids, zero_padding

PRIOR_SCORE = 0.01
PRIOR_INSIDE = -3.0  # as a logit


class Prediction(NamedTuple):
    logits: Tensor  # [rows, points, classes]
    segments: Tensor  # [rows, points, 2], in positions of the row
    features: Tensor | None = None  # [rows, points, width], what the heads read
    inside: Tensor | None = None  # [rows, points, classes] logits; in training with a shared head


class Detector(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(
        self, config: Model, channels: int, classes: int, backbone: type[Backbone]
    ) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.bf16 = self.tells_inside = False
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("deviation", torch.ones(channels))
        first, second = (2 if n < config.finest_level else 1 for n in range(2))
        self.embedding = nn.ModuleList(
            [
                CenteredLayer(channels, first, config)
                if config.centering
                else ConvNormRelu(channels, width, first),
                ConvNormRelu(width, width, second),
            ]
        )
        self.backbone = backbone(config.of_backbone)
        self.level_norms = nn.ModuleList(nn.LayerNorm(width) for _ in config.pyramid)
        shared, own = (2, 0) if config.head == "shared" else (0, 2)
        self.neck = nn.ModuleList(ConvNormRelu(width, width) for _ in range(shared))
        self.classifier = Head(width, classes, math.log(PRIOR_SCORE / (1 - PRIOR_SCORE)), own)
        self.regressor = Head(width, 2, 0.0, own)
        self.inside = Head(width, classes, PRIOR_INSIDE, 0) if shared else None
        self.level_scales = nn.Parameter(torch.ones(len(config.pyramid)))

    @property
    def reach(self) -> int | None:
        """How many rows to either side can change a point's outputs; None for the whole video."""
        if self.backbone.reach is None or self.config.positions:
            return None
        finest = 1 << self.config.finest_level
        around = len(self.embedding) * finest + Head.reach * self.config.coarsest_stride
        around += self.config.centering and self.config.centering + 2 * self.config.coarsest_stride
        return self.config.aligned(self.backbone.reach * finest + around)

    @property
    def gap(self) -> int:
        """The rows of padding that keep two videos of one row apart."""
        return self.backbone.rows_between_videos << self.config.finest_level

    def block_types(self) -> list[type[nn.Module]]:
        return [*self.backbone.block_types(), Head]

    def standardize(self, features: Tensor) -> Tensor:
        """Stored features as `forward` takes them."""
        if not self.config.standardize:
            return features.float()
        return (features - self.mean) / self.deviation

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor | None = None) -> Prediction:
        """`gates` is the backbone's drop-path factors, since the caller owns all randomness."""
        if gates is None:
            gates = self.mean.new_ones(len(x), self.backbone.branches)
        points = Points.of(crop, self.config.pyramid)
        with torch.autocast(x.device.type, torch.bfloat16, self.bf16, cache_enabled=False):
            pyramid = join_levels(self._pyramid(x, crop, gates))
            asked = self.training or self.tells_inside
            inside = self.inside(pyramid, points.crop) if self.inside and asked else None
            for layer in self.neck:
                pyramid = layer(pyramid, points.crop)
            logits = self.classifier(pyramid, points.crop)
            distances = self.regressor(pyramid, points.crop)
        sizes = level_sizes(crop.shape[1], self.config.pyramid)
        scales = torch.cat(
            [s.expand(size) for s, size in zip(self.level_scales, sizes, strict=True)]
        )
        left, right = (distances * (scales * points.stride)[:, None]).relu().unbind(-1)
        segments = torch.stack([points.time - left, points.time + right], -1)
        return Prediction(logits, segments, pyramid, inside)

    def _pyramid(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        x = zero_padding(x, crop)
        for layer in cast(Iterable[ConvNormRelu], self.embedding):
            x, crop = layer(x, crop), crop[:, :: layer.conv.stride]
        if self.config.positions:
            x = x + sinusoids(crop, self.config.width) * (crop > 0).unsqueeze(-1)
        levels = zip(self.level_norms, self.backbone(x, crop, gates), strict=True)
        return [zero_padding(norm(x), crop[:, :: 1 << n]) for n, (norm, x) in enumerate(levels)]

    @torch.no_grad()
    def inherit(self, other: Detector, classes: Mapping[int, int]) -> None:
        """Take `other`'s weights. `classes` maps ours to its; those left out keep their own."""
        weights, own = other.state_dict(), self.state_dict()
        for name, value in own.items():
            if name.startswith(("classifier.output.", "inside.output.")):
                axis = 1 if name.endswith("weight") else 0
                for ours, theirs in classes.items():
                    value.select(axis, ours).copy_(weights[name].select(axis, theirs))
            else:
                value.copy_(weights[name])
