"""A backbone of your own. In this folder, run:

dist-sstal train --out ../runs/wide --model.backbone wide_kernel:WideKernel
"""

from torch import Tensor, nn

import dist_sstal
from dist_sstal.config import Model

KERNEL = 9


class WideKernel(dist_sstal.Backbone):
    """Each level is the one before, halved by pooling, plus one wide convolution."""

    def __init__(self, config: Model) -> None:
        super().__init__(config)
        self.convs = nn.ModuleList(
            nn.Conv1d(config.width, config.width, KERNEL, padding="same")
            for _ in range(config.levels)
        )
        # On level n, the kernel reaches 4 positions of 2**n rows, and pooling less than one more.
        self.reach = sum((KERNEL // 2 + 1) * 2**level for level in range(config.levels))
        self.gap = KERNEL // 2 * config.coarsest_stride

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        pyramid = []
        for level, conv in enumerate(self.convs):
            if level:
                x, crop = dist_sstal.max_pool(x, crop), crop[:, ::2]
            x = x + conv(dist_sstal.zero_padding(x, crop).mT).mT.relu()
            pyramid.append(x)
        return pyramid
