"""ActionFormer's backbone (Zhang, Wu and Li, ECCV 2022): attention within a window."""

import torch
from torch import Tensor, nn

from dist_sstal.model.backbones.attention import Attention
from dist_sstal.model.backbones.stack import Block, Stack
from dist_sstal.model.layers import linear, max_pool

INITIAL_BRANCH_SCALE = 1e-4


class Transformer(Stack):
    def block(self, stride: int, last: bool) -> Block:
        config = self.config
        reach = None if last and config.global_last_level else config.window // 2
        return TransformerBlock(config.width, config.heads, stride, reach)


class TransformerBlock(Block):
    def __init__(self, width: int, heads: int, stride: int, reach: int | None) -> None:
        super().__init__()
        self.stride, self.reach = stride, reach and 1 + reach * stride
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
