"""What a backbone must do. `docs/extending.md` has a worked example."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from dist_sstal.config import Model


class Backbone(nn.Module):
    """Turns packed rows into a pyramid. A subclass sets `reach` and defines `forward`.

    Attributes:
        reach: How many rows to either side can change an output, through all layers together.
            None means the whole video. A long video is cut into pieces with margins this wide.
        gap: How many rows of padding keep two videos in one row apart. By default the reach; a
            backbone that zeroes the padding before every layer needs only its widest layer's.
        branches: How many drop-path factors `forward` gets for each row.
    """

    reach: int | None
    gap: int | None = None
    branches: int = 0

    def __init__(self, config: Model) -> None:
        super().__init__()
        self.config, self.recompute = config, False

    def forward(self, x: Tensor, crop: Tensor, gates: Tensor) -> list[Tensor]:
        """`config.levels` tensors of `[rows, time / 2**level, config.width]`, finest first.

        Args:
            x: `[rows, time, config.width]`. Time is a multiple of the coarsest stride.
            crop: `[rows, time]`. It numbers the videos of a row from 1, and is 0 on padding.
            gates: `[rows, branches]`, to multiply residual branches by. All 1 in prediction.
        """
        raise NotImplementedError

    @property
    def rows_between_videos(self) -> int:
        """The gap in whole strides of the last level, where the heads need one position too."""
        return self.config.aligned(max(1, self.gap if self.gap is not None else self.reach or 0))

    def run(self, block: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Call a block so that `--runtime.recompute` can drop its activations."""
        if self.recompute and torch.is_grad_enabled():
            return checkpoint(block, *inputs, use_reentrant=False, preserve_rng_state=False)
        return block(*inputs)

    def block_types(self) -> list[type[nn.Module]]:
        """The modules whose weights ZeRO 3 gathers in one piece. Each must return one tensor."""
        return []
