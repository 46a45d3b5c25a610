"""A kernel of 3 in half the products: Winograd's F(4, 3), as in Lavin and Gray (CVPR 2016).

Four outputs take six matrix products instead of twelve. Only the rounding changes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

# Below these sizes, transforming the rows and the kernel costs more than it saves.
_LEAST_WIDTH, _LEAST_ROWS = 256, 192

_OF_ROWS = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
_OF_KERNEL = ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24))  # in 24ths
_OF_PRODUCTS = ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 1))


def pays(x: Tensor, weight: Tensor) -> bool:
    """bf16 has too few digits for it, and a GPU's library picks its own algorithm."""
    if torch.compiler.is_compiling() or not x.is_cpu or torch.is_autocast_enabled("cpu"):
        return False
    return min(weight.shape[1:]) >= _LEAST_WIDTH and x.shape[0] * x.shape[1] >= _LEAST_ROWS


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`[rows, time, inputs]` with `[3, outputs, inputs]`, at stride 1 and with zeros around."""
    rows, time, inputs = x.shape
    tiles = F.pad(x, (0, 0, 1, 1 + -time % 4)).unfold(1, 6, 4).mT.flatten(0, 1)
    kernels = (weight.new_tensor(_OF_KERNEL) / 24 @ weight.flatten(1)).view(6, -1, inputs)
    products = torch.bmm(_mixed(_OF_ROWS, tiles).transpose(0, 1), kernels.mT)
    y = _mixed(_OF_PRODUCTS, products.transpose(0, 1)).view(rows, -1, weight.shape[1])[:, :time]
    return y if bias is None else y + bias


def _mixed(matrix: tuple[tuple[int, ...], ...], tiles: Tensor) -> Tensor:
    return torch.bmm(tiles.new_tensor(matrix).expand(len(tiles), -1, -1), tiles)
