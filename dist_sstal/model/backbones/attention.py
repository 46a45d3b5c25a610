"""Attention within a window, in time and memory that grow with the length alone."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dist_sstal.model.layers import DepthwiseConv, linear, zero_padding

BLOCK = 32


class Attention(nn.Module):
    """`reach` is how far a position sees each way; without one it sees its whole video."""

    def __init__(self, width: int, heads: int, stride: int, reach: int | None) -> None:
        super().__init__()
        self.heads, self.stride, self.reach = heads, stride, reach
        self.query, self.key, self.value = (_projection(width, stride) for _ in range(3))
        self.output = linear(width, width)

    def forward(self, x: Tensor, crop: Tensor) -> Tensor:
        x = zero_padding(x, crop)
        crop = crop[:, :: self.stride]
        if torch.compiler.is_exporting():
            parts = (self.query(x), self.key(x), self.value(x))
            return self.output(attend_at_any_length(*parts, crop, self.heads, self.reach))
        reach = self.reach or crop.shape[1]
        return self.output(
            attend(self.query(x), self.key(x), self.value(x), crop, self.heads, reach)
        )


def _projection(width: int, stride: int) -> nn.Sequential:
    return nn.Sequential(DepthwiseConv(width, stride), nn.LayerNorm(width), linear(width, width))


def attend(
    query: Tensor, key: Tensor, value: Tensor, crop: Tensor, heads: int, reach: int
) -> Tensor:
    """Cut the queries into blocks; each meets only its own keys and `reach` more on both sides."""
    rows, length, width = query.shape
    block = max(BLOCK, 2 * reach)
    halo = reach
    if length <= block + 2 * halo:
        block, halo = length, 0
    blocks = -(-length // block)

    def cut(x: Tensor, halo: int) -> Tensor:
        if halo:
            return _Overlapping.apply(x, block, halo)
        if length % block:
            x = F.pad(x, (0, 0, 0, -length % block))
        return x.reshape(rows * blocks, block, -1)

    def by_head(x: Tensor) -> Tensor:
        return x.unflatten(2, (heads, -1)).transpose(1, 2).flatten(0, 1)

    own, seen = cut(crop.unsqueeze(-1), 0), cut(crop.unsqueeze(-1), halo)
    time = torch.arange(-halo, block + halo, device=crop.device)
    near = (time - time[halo : halo + block, None]).abs() <= reach
    allowed = (own == seen.transpose(1, 2)) & near
    barred = torch.where(allowed, 0, -torch.inf).to(query.dtype).repeat_interleave(heads, 0)
    query, key, value = by_head(cut(query, 0)), by_head(cut(key, halo)), by_head(cut(value, halo))
    # On blocks this small, a CPU's fused attention takes up to ten times as long backwards.
    scores = torch.baddbmm(barred, query, key.mT, alpha=query.shape[-1] ** -0.5)
    mixed = (scores.softmax(-1) @ value).unflatten(0, (-1, heads))
    return mixed.transpose(1, 2).reshape(rows, blocks * block, width)[:, :length]


def attend_at_any_length(
    query: Tensor, key: Tensor, value: Tensor, crop: Tensor, heads: int, reach: int | None
) -> Tensor:
    """`attend` with no branch on the length, so that one exported graph serves every video."""
    time = torch.arange(query.shape[1], device=query.device)
    if reach is None:
        own = seen = time[None]
        allowed = crop[:, own, None] == crop[:, seen].unsqueeze(2)
    else:
        firsts = time[::BLOCK, None]
        own, seen = firsts + torch.arange(BLOCK), firsts + torch.arange(-reach, BLOCK + reach)
        near = (own[:, :, None] - seen[:, None]).abs() <= reach
        near &= ((seen >= 0) & (seen <= time[-1]))[:, None]
        own, seen = own.minimum(time[-1]), seen.clamp(min=0).minimum(time[-1])
        allowed = near & (crop[:, own, None] == crop[:, seen].unsqueeze(2))

    def by_head(x: Tensor, places: Tensor) -> Tensor:
        return x[:, places].unflatten(3, (heads, -1)).transpose(2, 3)

    scores = by_head(query * (query.shape[2] // heads) ** -0.5, own) @ by_head(key, seen).mT
    weights = (scores + torch.where(allowed, 0.0, -1e30).unsqueeze(2)).softmax(-1)
    return (weights @ by_head(value, seen)).transpose(2, 3).flatten(3).flatten(1, 2)[:, time]


class _Overlapping(torch.autograd.Function):
    """Blocks of time with a halo. This backward is several times faster than that of `unfold`."""

    @staticmethod
    def forward(context: Any, x: Tensor, block: int, halo: int) -> Tensor:
        context.sizes = (*x.shape, halo)
        padded = F.pad(x, (0, 0, halo, halo + -x.shape[1] % block))
        return padded.unfold(1, block + 2 * halo, block).transpose(2, 3).flatten(0, 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        rows, length, width, halo = context.sizes
        gradient = gradient.unflatten(0, (rows, -1))
        own = gradient[:, :, halo:-halo].clone(memory_format=torch.contiguous_format)
        own[:, :-1, -halo:] += gradient[:, 1:, :halo]
        own[:, 1:, :halo] += gradient[:, :-1, -halo:]
        return own.view(rows, -1, width)[:, :length], None, None
