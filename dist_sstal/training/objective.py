"""The student's loss: named terms, each weighted apart at labelled and at unlabelled points."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from dist_sstal.config import Config
from dist_sstal.errors import UserError
from dist_sstal.losses.contract import Lesson, LossTerm


class Objective(nn.Module):
    weights: Tensor  # [terms, 2]

    def __init__(self, terms: Sequence[type[LossTerm]], config: Config) -> None:
        super().__init__()
        self.terms = [term(config) for term in terms]
        # However many rows each part of the batch has, the unlabelled one weighs `npl.weight`.
        balance = config.npl.weight * config.batch.labeled / config.batch.unlabeled
        weights = torch.tensor([[t.labeled, t.unlabeled * balance] for t in self.terms])
        self.register_buffer("weights", weights.float(), persistent=False)

    def forward(self, lesson: Lesson, kinds: Tensor, taught: bool) -> Tensor:
        """`[terms, 2]`: each term's weighted sum over labelled, and over unlabelled points."""
        losses = [self._loss(term, lesson, taught) for term in self.terms]
        return (torch.stack(losses).unsqueeze(-1) * kinds).sum((1, 2)) * self.weights

    @staticmethod
    def _loss(term: LossTerm, lesson: Lesson, taught: bool) -> Tensor:
        like = lesson.targets.weight
        if not (term.labeled or (taught and term.unlabeled)):
            return torch.zeros_like(like)
        if (loss := term(lesson)).shape != like.shape:
            raise UserError(
                f"The loss term {term.name} returns the shape {list(loss.shape)}. "
                f"Return one value for each row and point: {list(like.shape)}."
            )
        return loss
