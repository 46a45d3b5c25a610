"""Putting the classes' scores on one scale before they compete for a span.

A class with few labelled examples scores low even where it is right. Left so, a stronger class
takes its spans, the student learns that, and the class is erased.
"""

import torch
from torch import Tensor, nn

from dist_sstal.cluster import collectives

MOST_GAIN = 4
TOP_SHARE = 0.05  # a class's typical best score is the one that this share of the rows reaches
FEWEST_EXPECTED = 4  # with fewer instances in the recent rows, a low score only means absence


class Balance(nn.Module):
    """Each class's best score in each of the recent rows, the same on all ranks."""

    best: Tensor

    def __init__(self, rows: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("best", torch.zeros(rows, classes))

    def gather(self, scores: Tensor) -> None:
        """Replace the oldest rows with this step's, given as `[rows, points, classes]`."""
        new = collectives.all_gather(scores.amax(1))
        self.best.copy_(torch.cat([self.best[len(new) :], new]))

    def gains(self, per_row: Tensor) -> Tensor:
        """The factor for each class's scores. `per_row` is its expected instances in a row."""
        rows = (self.best.amax(1) > 0).sum()
        expected = per_row * rows
        place = (expected / FEWEST_EXPECTED).minimum(TOP_SHARE * rows).round().clamp(min=1).long()
        typical = self.best.sort(0, descending=True).values.gather(0, place[None] - 1)[0]
        known = (expected >= FEWEST_EXPECTED) & (typical > 0)
        mean = (typical * known).sum() / known.sum().clamp(min=1)
        return torch.where(known, (mean / typical).clamp(max=MOST_GAIN), 1)


def balanced(scores: Tensor, gains: Tensor, floor: float) -> Tensor:
    """Scores below `floor` are noise, as of a class that the pool lacks, and are never raised."""
    credible = (scores - floor).sign().clamp(min=0)
    return scores * gains.clamp(max=1).lerp(gains, credible)
