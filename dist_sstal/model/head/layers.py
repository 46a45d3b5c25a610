"""A head: three convolutions, shared by all levels."""

from torch import Tensor, nn

from dist_sstal.model.layers import Conv, ConvNormRelu


class Head(nn.Module):
    reach = 3  # positions of a level

    def __init__(self, width: int, outputs: int, bias: float, hidden: int) -> None:
        super().__init__()
        self.hidden = nn.ModuleList(ConvNormRelu(width, width) for _ in range(hidden))
        self.output = Conv(width, outputs, bias=bias)

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:
        for layer in self.hidden:
            x = layer(x, crop)
        return self.output(x).float()
