"""Turning a step's outcome into the figures of the global batch. Only logged steps pay for it."""

from collections.abc import Sequence
from typing import Any

import torch

from dist_sstal.cluster import collectives
from dist_sstal.pseudo import quality
from dist_sstal.streams.loader import Loaded
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.step import Outcome


def step_metrics(
    outcome: Outcome, terms: Sequence[str], loaded: Loaded, training: TrainingSet
) -> dict[str, Any]:
    losses = collectives.all_sum(outcome.losses).cpu().double()
    # Every run logs the same keys, whichever of the built-in terms its method has.
    figures: dict[str, Any] = {"pseudo_labels": 0, "consistency_loss": 0.0}
    prefixes = ["", *(f"{name}_" for name in terms)]
    for prefix, parts in zip(prefixes, [losses.sum(0).tolist(), *losses.tolist()], strict=True):
        figures[f"{prefix}loss"] = sum(parts)
        figures[f"{prefix}labeled_loss"], figures[f"{prefix}unlabeled_loss"] = parts
    if outcome.teaching is None:
        return figures

    pseudo = outcome.teaching.labels
    kept = pseudo.classes[pseudo.weight > 0].bincount(minlength=len(training.classes))
    counts = collectives.all_sum(kept).tolist()
    tally = torch.from_numpy(quality.tally(pseudo, loaded.unlabeled_crops, training))
    return figures | {
        "pseudo_labels": sum(counts),
        **quality.summary(collectives.all_sum(tally.to(kept.device)).cpu().numpy()),
        "pseudo_counts": dict(zip(training.classes, counts, strict=True)),
        "thresholds": dict(
            zip(training.classes, outcome.teaching.thresholds.tolist(), strict=True)
        ),
    }
