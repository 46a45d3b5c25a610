"""Noisy label filtering (NF): keep the best of each class, as many as the labelled videos imply."""

from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.config import Npl
from dist_sstal.model.head.targets import one_hot
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import Ranked, Relations
from dist_sstal.streams.batch import Instances

SHARPNESS = 5
FAINTEST = 0.15  # a label with less belief is background
LOWEST_SHARE_OF_BEST = 0.5


class PseudoLabels(NamedTuple):
    instances: Instances
    truth: Tensor  # [rows, slots, classes] the scores that the student should give


def thresholds(bank: Bank, class_rates: Tensor, config: Npl) -> Tensor:
    """The quality that a label of each class must reach."""
    if config.filter == "threshold":
        return torch.full_like(class_rates, config.threshold)
    quotas = config.quota * class_rates * bank.snippets.sum()
    classes, quality = bank.classes.flatten(), bank.quality.flatten()
    if config.filter == "top_k":
        classes, quotas = torch.zeros_like(classes), quotas.sum(0, keepdim=True)
    last, best = _quality_at(torch.stack([quotas, quotas / 4]), classes, quality)
    # Unlabelled videos may hold fewer actions, and the rest of a quota would then be noise.
    bars = torch.maximum(last, LOWEST_SHARE_OF_BEST * best)
    return bars.clamp(min=config.floor).expand_as(class_rates)


def keep(ranked: Ranked, bars: Tensor, relations: Relations, config: Npl) -> PseudoLabels:
    """Teach a label as firmly as it clears its threshold, shared with its rivals for the span."""
    own = one_hot(ranked.classes, len(bars))
    reliability = (ranked.quality / ranked.scores.clamp(min=1e-12)).unsqueeze(-1)
    beliefs = _belief(ranked.exact * reliability, bars, config.soft)
    belief = _belief(ranked.quality, bars[ranked.classes], config.soft)
    coexisting, twins = (pairs[ranked.classes] & (own == 0) for pairs in relations)
    # A class that may overlap this one is a rival only for the very same span.
    claims = (
        (torch.where(coexisting, ranked.exact, ranked.support) * ~twins).square()
        if config.soft
        else own
    )
    shares = claims / claims.sum(-1, keepdim=True).clamp(min=1e-12)
    truth = torch.where(twins, beliefs, belief.unsqueeze(-1) * shares)

    kept = belief > FAINTEST
    weight = kept * ranked.scores.clamp(max=1) if config.reweight else kept.float()
    instances = Instances(ranked.segments, ranked.classes, weight, torch.zeros_like(kept))
    return PseudoLabels(instances, truth)


def _belief(quality: Tensor, bar: Tensor, soft: bool) -> Tensor:
    """Soft belief is 2/3 at the threshold, so the student keeps the teacher's ranking near it."""
    ratio = quality / bar.clamp(min=1e-6)
    return 1 / (1 + ratio**-SHARPNESS / 2) if soft else (ratio >= 1).float()


def _quality_at(places: Tensor, classes: Tensor, quality: Tensor) -> Tensor:
    """The quality of each class's `places[..., class]`-th best entry, or 0 if it has fewer."""
    order = (classes.double() - quality.double() / (1 + quality)).argsort()
    classes, quality = classes[order], quality[order]
    wanted = torch.arange(places.shape[-1], device=places.device, dtype=classes.dtype)
    entry = torch.searchsorted(classes, wanted) + places.round().clamp(min=1).long() - 1
    exists = entry < torch.searchsorted(classes, wanted, right=True)
    return quality[entry.clamp(max=len(quality) - 1)] * exists
