"""Noisy label ranking (NR): a pseudo label is as good as its score is high and its ends agreed."""

from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.config import Npl
from dist_sstal.model.decoding import Candidates
from dist_sstal.model.head.targets import one_hot
from dist_sstal.segments import EXACT_SPAN, SAME_SPAN, length, rivals, tiou

SPREAD_PENALTY = 2
SUPPRESSION_ROUNDS = 3
CLOSE_SPAN = 0.75  # in tIoU


class Relations(NamedTuple):
    """What the labelled videos show of each pair of classes, as `[classes, classes]`."""

    coexisting: Tensor  # the two may overlap
    twins: Tensor  # they may even mark the very same span


class Ranked(NamedTuple):
    segments: Tensor  # [rows, slots, 2]
    classes: Tensor  # [rows, slots]
    scores: Tensor  # [rows, slots] the teacher's confidence
    quality: Tensor  # [rows, slots] 0 in an empty slot
    support: Tensor  # [rows, slots, classes] each class's best score on about this span
    exact: Tensor  # [rows, slots, classes] and on exactly this span


def rank(candidates: Candidates, relations: Relations, slots: int, config: Npl) -> Ranked:
    """Merge each locally best candidate with those that agree with it, and rate the result."""
    scores, peaks = _local_best(candidates, relations).topk(min(slots, candidates.scores.shape[1]))
    segments = candidates.segments.take_along_dim(peaks.unsqueeze(-1), 1)
    classes = candidates.classes.gather(1, peaks)
    others, other_classes = candidates.segments.unsqueeze(1), candidates.classes.unsqueeze(1)
    overlap = tiou(segments.unsqueeze(2), others)
    near, same = (
        (overlap - t).sign().relu() * candidates.scores.unsqueeze(1)
        for t in (SAME_SPAN, EXACT_SPAN)
    )
    support, exact = (
        x.new_zeros(*scores.shape, len(relations.twins)).scatter_reduce_(
            2, other_classes.expand_as(x), x, "amax"
        )
        for x in (near, same)
    )
    if not config.rank:
        return Ranked(segments, classes, scores, scores, support, exact)

    # Among overlapping actions, a looser candidate may have another action's boundaries.
    least = torch.where(relations.coexisting.any(1)[classes], CLOSE_SPAN, SAME_SPAN).unsqueeze(-1)
    votes = near.square() * (overlap > least) * (classes.unsqueeze(2) == other_classes)
    votes = (votes / votes.sum(2, keepdim=True).clamp(min=1e-12)).unsqueeze(-1)
    # Averaging the differences keeps a label that touches its crop's edge exactly on that edge.
    segments = segments + (votes * (others - segments.unsqueeze(2))).sum(2)
    spread = (votes * (others - segments.unsqueeze(2)).square()).sum(2).mean(-1).sqrt()
    reliability = torch.exp(-SPREAD_PENALTY * spread / length(segments).clamp(min=1e-6))
    return Ranked(segments, classes, scores, scores * reliability, support, exact)


def _local_best(candidates: Candidates, relations: Relations) -> Tensor:
    """The scores, zeroed where a better candidate claims the span."""
    segments, classes, scores, _ = candidates
    named = one_hot(classes, len(relations.twins))  # products are faster than indexing by pairs
    coexisting, twins = (named @ pairs.float() @ named.mT > 0 for pairs in relations)
    a, b = segments.unsqueeze(2), segments.unsqueeze(1)
    compete = rivals(a, b, classes.unsqueeze(2) == classes.unsqueeze(1), coexisting)
    # A point gives all its classes one segment, which is right for only one of them.
    compete |= (tiou(a, b) > EXACT_SPAN) & ~twins
    place = scores.argsort(dim=1, descending=True, stable=True).argsort(1)
    beats = (compete & (place.unsqueeze(2) < place.unsqueeze(1))).float()
    # Each round frees those whom only a beaten candidate beat; a fixed count keeps shapes static.
    standing = scores
    for _ in range(SUPPRESSION_ROUNDS):
        standing = scores * ((standing > 0).float().unsqueeze(1) @ beats == 0).squeeze(1)
    return standing
