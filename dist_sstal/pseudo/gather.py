"""One step holds too few instances to rank within a class, so all ranks fill one bank."""

import torch
from torch import Tensor, nn

from dist_sstal.cluster import collectives
from dist_sstal.pseudo.rank import Ranked


class Bank(nn.Module):
    """Class and quality of every lane's ranked labels in recent steps, the same on all ranks."""

    classes: Tensor
    quality: Tensor
    snippets: Tensor

    def __init__(self, steps: int, lanes: int, slots: int) -> None:
        super().__init__()
        self.register_buffer("classes", torch.zeros(steps, lanes, slots))
        self.register_buffer("quality", torch.zeros(steps, lanes, slots))
        self.register_buffer("snippets", torch.zeros(steps, lanes))

    def gather(self, ranked: Ranked, snippets: Tensor) -> None:
        """Replace the oldest step with this one. `snippets` counts each row's real positions."""
        own = torch.cat([ranked.classes.float(), ranked.quality, snippets.float()[:, None]], 1)
        slots = self.quality.shape[2]
        classes, quality, counts = collectives.all_gather(own).split([slots, slots, 1], 1)
        for old, new in zip(self.buffers(), (classes, quality, counts[:, 0]), strict=True):
            old.copy_(torch.cat([old[1:], new[None]]))
