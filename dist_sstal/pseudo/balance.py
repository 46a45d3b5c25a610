"""Putting the classes' scores on one scale before they compete for a span.

A class with few labelled examples scores low even where it is right. Left so, a stronger class
takes its spans, the student learns that, and the class is erased.
"""

import torch
from torch import Tensor, nn

from dist_sstal.cluster import collectives
from dist_sstal.model.decoding import leveling_gains

MOST_GAIN = 4
TOP_SHARE = 0.05  # a class's typical best score is the one that this share of the rows reaches
FEWEST_EXPECTED = 4  # with fewer instances in the recent rows, a low score only means absence
STEERING, MOST_LEAN = 0.03, 1  # for each step and in all, of a gain's logarithm


class Balance(nn.Module):
    """Its state is the same on all ranks."""

    best: Tensor  # [recent rows, classes] each class's best score in each row
    lean: Tensor  # [classes] what steering has added to the logarithm of each gain
    per_row: Tensor

    def __init__(self, rows: int, per_row: Tensor) -> None:
        """`per_row` is each class's expected number of instances in a row."""
        super().__init__()
        self.register_buffer("best", torch.zeros(rows, len(per_row)))
        self.register_buffer("lean", torch.zeros(len(per_row)))
        self.register_buffer("per_row", per_row, persistent=False)

    def gather(self, scores: Tensor) -> None:
        """Replace the oldest rows with this step's, given as `[rows, points, classes]`."""
        new = collectives.all_gather(scores.amax(1))
        self.best.copy_(torch.cat([self.best[len(new) :], new]))

    def gains(self) -> Tensor:
        """The factor for each class's scores."""
        rows, known = self._known()
        place = (self.per_row / FEWEST_EXPECTED).clamp(max=TOP_SHARE) * rows
        ordered = self.best.sort(0, descending=True).values
        typical = ordered.gather(0, place.round().clamp(min=1).long()[None] - 1)[0].clamp(min=1e-6)
        gains = _mean(typical, known) / typical * self.lean.exp()
        return torch.where(known, gains.clamp(max=MOST_GAIN), 1)

    def steer(self, thresholds: Tensor) -> None:
        """A class with a low threshold is short of its quota, so let it win more spans."""
        level, (_, known) = thresholds.clamp(min=1e-6).log(), self._known()
        self.lean.add_(STEERING * (_mean(level, known) - level) * known)
        self.lean.clamp_(-MOST_LEAN, MOST_LEAN)

    def _known(self) -> tuple[Tensor, Tensor]:
        """The number of recent rows, and the classes that should have shown themselves in them."""
        rows = (self.best.amax(1) > 0).sum()
        return rows, self.per_row * rows >= FEWEST_EXPECTED


def row_gains(scores: Tensor, presence: Tensor) -> Tensor:
    """`[rows, 1, classes]`: a class that most rows hold likely lies where it scores best."""
    return leveling_gains(scores.amax(1, keepdim=True), presence)


def balanced(scores: Tensor, gains: Tensor, floor: float) -> Tensor:
    """Scores below `floor` are noise, as of a class that the pool lacks, and are never raised."""
    credible = (scores - floor).sign().clamp(min=0)
    return scores * gains.clamp(max=1).lerp(gains, credible)


def _mean(values: Tensor, among: Tensor) -> Tensor:
    return (values * among).sum() / among.sum().clamp(min=1)
