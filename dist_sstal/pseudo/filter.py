"""Noisy label filtering (NF): keep the best of each class, as many as the labelled videos imply."""

import torch
from torch import Tensor

from dist_sstal.config import Npl
from dist_sstal.data.batch import Instances
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import Ranked

DOUBTFUL = 0.5  # from this share of its threshold up, a rejected label is not taught as background


def thresholds(bank: Bank, class_rates: Tensor, config: Npl) -> Tensor:
    """The quality that a label of each class must reach."""
    if config.filter == "threshold":
        return torch.full_like(class_rates, config.threshold)
    quotas = config.quota * class_rates * bank.snippets.sum()
    classes, quality = bank.classes.flatten(), bank.quality.flatten()
    if config.filter == "top_k":
        classes, quotas = torch.zeros_like(classes), quotas.sum(0, keepdim=True)
    return _quality_at(quotas, classes, quality).clamp(min=config.floor).expand_as(class_rates)


def keep(ranked: Ranked, class_thresholds: Tensor, config: Npl) -> Instances:
    needed = class_thresholds[ranked.classes].clamp(min=1e-6)
    kept = ranked.quality >= needed
    ignored = ~kept & (ranked.quality >= DOUBTFUL * needed)
    weight = kept * ranked.scores if config.reweight else kept.float()
    return Instances(ranked.segments, ranked.classes, weight, ignored)


def _quality_at(places: Tensor, classes: Tensor, quality: Tensor) -> Tensor:
    """The quality of each class's `places[class]`-th best entry, or 0 if it has fewer."""
    order = (2 * classes.double() - quality).argsort()
    classes, quality = classes[order], quality[order]
    wanted = torch.arange(len(places), device=places.device, dtype=classes.dtype)
    entry = torch.searchsorted(classes, wanted) + places.round().clamp(min=1).long() - 1
    exists = entry < torch.searchsorted(classes, wanted, right=True)
    return quality[entry.clamp(max=len(quality) - 1)] * exists
