"""A backbone of max-pooling alone, with no weights (TemporalMaxer; Tang, Kim and Sohn, 2023)."""

from torch import Tensor

from dist_sstal.config import Model
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.model.layers import max_pool


class MaxPool(Backbone):
    gap = 1

    def __init__(self, config: Model) -> None:
        super().__init__(config)
        self.reach = config.coarsest_stride - 1

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        pyramid = [x]
        for level in range(self.config.levels - 1):
            pyramid.append(max_pool(pyramid[-1], crop[:, :: 1 << level]))
        return pyramid
