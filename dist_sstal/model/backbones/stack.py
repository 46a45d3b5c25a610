"""What ActionFormer's backbones share: blocks in a line, of which the later ones halve."""

from torch import Tensor, nn

from dist_sstal.config import Model
from dist_sstal.model.backbones.contract import Backbone

FULL_LENGTH_BLOCKS = 2


class Block(nn.Module):
    """Called with the input, its crop numbers and `[rows, 2]` drop-path factors."""

    stride: int  # 2 halves the length
    reach: int | None  # in positions of its input


class Stack(Backbone):
    gap = 1  # a kernel of 3 reads one position of padding, and attention knows each crop

    def __init__(self, config: Model) -> None:
        super().__init__(config)
        strides = [1] * FULL_LENGTH_BLOCKS + [2] * (config.levels - 1)
        blocks = [self.block(s, last=n == len(strides)) for n, s in enumerate(strides, 1)]
        self.blocks, self.branches = nn.ModuleList(blocks), 2 * len(blocks)
        self.reach = _joint_reach(blocks)

    def block(self, stride: int, last: bool) -> Block:
        raise NotImplementedError

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        outputs = []
        for block, gate in zip(self.blocks, gates.split(2, 1), strict=True):
            outputs.append(x := self.run(block, x, crop, gate))
            crop = crop[:, :: block.stride]
        return outputs[-self.config.levels :]

    def block_types(self) -> list[type[nn.Module]]:
        return [type(block) for block in self.blocks]


def _joint_reach(blocks: list[Block]) -> int | None:
    reach, stride = 0, 1
    for block in blocks:
        if block.reach is None:
            return None
        reach, stride = reach + block.reach * stride, stride * block.stride
    return reach
