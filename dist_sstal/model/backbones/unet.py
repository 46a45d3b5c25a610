"""A light backbone: one convolution on each halved level, whose context then flows back down."""

from torch import Tensor, nn

from dist_sstal.config import Model
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.model.layers import ConvNormRelu, max_pool


class UNet(Backbone):
    gap = 1

    def __init__(self, config: Model) -> None:
        super().__init__(config)
        width = config.width
        self.layers = nn.ModuleList(ConvNormRelu(width, width) for _ in range(config.levels - 1))
        # Pooling and convolutions see three strides of the last level, and its points cover one.
        self.reach = 4 * config.coarsest_stride

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        pyramid = [x]
        for layer in self.layers:
            x, crop = max_pool(x, crop), crop[:, ::2]
            pyramid.append(x := x + self.run(layer, x, crop))
        for level in reversed(range(len(self.layers))):
            pairs = pyramid[level].unflatten(1, (-1, 2))
            pyramid[level] = pairs.add(pyramid[level + 1].unsqueeze(2), alpha=0.5).flatten(1, 2)
        return pyramid
