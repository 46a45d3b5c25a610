"""ActionFormer's convolutional backbone: residual blocks of two convolutions."""

from torch import Tensor, nn

from dist_sstal.model.backbones.stack import Block, Stack
from dist_sstal.model.layers import Conv, linear, zero_padding


class Cnn(Stack):
    def block(self, stride: int, last: bool) -> Block:
        return ConvBlock(self.config.width, stride)


class ConvBlock(Block):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride, self.reach = stride, 1 + stride
        self.expand = Conv(width, 2 * width, stride, bias=0.0)
        self.reduce = Conv(2 * width, width, bias=0.0)
        self.skip = nn.Identity() if stride == 1 else linear(width, width)

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> Tensor:
        """ActionFormer's convolutional block has no drop-path, so `gates` is unused."""
        wide = self.expand(zero_padding(x, crop)).relu()
        branch = self.reduce(zero_padding(wide, crop[:, :: self.stride]))
        return (self.skip(x[:, :: self.stride]) + branch).relu()
