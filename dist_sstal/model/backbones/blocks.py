"""The two kinds of backbone block. A stride of 2 halves the length."""

import torch
from torch import Tensor, nn

from dist_sstal.model.backbones.attention import Attention
from dist_sstal.model.layers import Conv, linear, max_pool, zero_padding

INITIAL_BRANCH_SCALE = 1e-4


class TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int, stride: int, reach: int | None) -> None:
        super().__init__()
        self.stride = stride
        self.attention_norm = nn.LayerNorm(width)
        self.attention = Attention(width, heads, stride, reach)
        self.attention_scale = nn.Parameter(torch.full((width,), INITIAL_BRANCH_SCALE))
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), linear(width, 4 * width), nn.GELU(), linear(4 * width, width)
        )
        self.mlp_scale = nn.Parameter(torch.full((width,), INITIAL_BRANCH_SCALE))

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> Tensor:
        """`gates` is `[rows, 2]`: the drop-path factor of each branch."""
        attention_gate, mlp_gate = gates[:, :, None, None].unbind(1)
        attended = self.attention(self.attention_norm(x), crop)
        skip = x if self.stride == 1 else max_pool(x, crop)
        x = torch.addcmul(skip, attended, self.attention_scale * attention_gate)
        return torch.addcmul(x, self.mlp(x), self.mlp_scale * mlp_gate)


class ConvBlock(nn.Module):
    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.stride = stride
        self.expand = Conv(width, 2 * width, stride, bias=0.0)
        self.reduce = Conv(2 * width, width, bias=0.0)
        self.skip = nn.Identity() if stride == 1 else linear(width, width)

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> Tensor:
        """ActionFormer's convolutional block has no drop-path, so `gates` is unused."""
        wide = self.expand(zero_padding(x, crop)).relu()
        branch = self.reduce(zero_padding(wide, crop[:, :: self.stride]))
        return (self.skip(x[:, :: self.stride]) + branch).relu()
