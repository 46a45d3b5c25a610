"""Noisy label ranking (NR): a pseudo label is as good as its score is high and its ends agreed."""

from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.config import Npl
from dist_sstal.model.decoding import Candidates
from dist_sstal.segments import SAME_SPAN, length, rivals, tiou

SPREAD_PENALTY = 2
SUPPRESSION_ROUNDS = 3


class Ranked(NamedTuple):
    segments: Tensor  # [rows, slots, 2]
    classes: Tensor  # [rows, slots]
    scores: Tensor  # [rows, slots] the teacher's confidence
    quality: Tensor  # [rows, slots] 0 in an empty slot
    support: Tensor  # [rows, slots, classes] each class's best score on the same span


def rank(candidates: Candidates, coexisting: Tensor, slots: int, config: Npl) -> Ranked:
    """Merge each locally best candidate with those that agree with it, and rate the result."""
    scores, peaks = _local_best(candidates, coexisting).topk(min(slots, candidates.scores.shape[1]))
    segments = candidates.segments.take_along_dim(peaks.unsqueeze(-1), 1)
    classes = candidates.classes.gather(1, peaks)
    others, other_classes = candidates.segments.unsqueeze(1), candidates.classes.unsqueeze(1)
    near = (tiou(segments.unsqueeze(2), others) > SAME_SPAN) * candidates.scores.unsqueeze(1)
    support = near.new_zeros(*scores.shape, len(coexisting))
    support.scatter_reduce_(2, other_classes.expand_as(near), near, "amax")
    if not config.rank:
        return Ranked(segments, classes, scores, scores, support)

    votes = near.square() * (classes.unsqueeze(2) == other_classes)
    votes = (votes / votes.sum(2, keepdim=True).clamp(min=1e-12)).unsqueeze(-1)
    # Averaging the differences keeps a label that touches its crop's edge exactly on that edge.
    segments = segments + (votes * (others - segments.unsqueeze(2))).sum(2)
    spread = (votes * (others - segments.unsqueeze(2)).square()).sum(2).mean(-1).sqrt()
    reliability = torch.exp(-SPREAD_PENALTY * spread / length(segments).clamp(min=1e-6))
    return Ranked(segments, classes, scores, scores * reliability, support)


def _local_best(candidates: Candidates, coexisting: Tensor) -> Tensor:
    """The scores, zeroed where a better candidate claims the span."""
    segments, classes, scores, _ = candidates
    a, b = classes.unsqueeze(2), classes.unsqueeze(1)
    compete = rivals(segments.unsqueeze(2), segments.unsqueeze(1), a == b, coexisting[a, b])
    place = scores.argsort(dim=1, descending=True, stable=True).argsort(1)
    beats = (compete & (place.unsqueeze(2) < place.unsqueeze(1))).float()
    # Each round frees those whom only a beaten candidate beat; a fixed count keeps shapes static.
    standing = scores
    for _ in range(SUPPRESSION_ROUNDS):
        standing = scores * ((standing > 0).float().unsqueeze(1) @ beats == 0).squeeze(1)
    return standing
