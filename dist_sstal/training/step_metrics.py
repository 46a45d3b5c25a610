"""Turning a step's outcome into the figures of the global batch. Only logged steps pay for it."""

from typing import Any

import torch

from dist_sstal.cluster import collectives
from dist_sstal.pseudo import quality
from dist_sstal.streams.loader import Loaded
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.step import LOSSES, Outcome


def step_figures(outcome: Outcome, loaded: Loaded, training: TrainingSet) -> dict[str, Any]:
    losses = collectives.all_sum(outcome.losses.sum(0)).tolist()
    figures: dict[str, Any] = {"loss": sum(losses), "pseudo_labels": 0}
    figures |= {f"{name}_loss": loss for name, loss in zip(LOSSES, losses, strict=True)}
    if outcome.pseudo is None or outcome.thresholds is None:
        return figures

    pseudo = outcome.pseudo
    kept = pseudo.classes[pseudo.weight > 0].bincount(minlength=len(training.classes))
    counts = collectives.all_sum(kept).tolist()
    tally = torch.from_numpy(quality.tally(pseudo, loaded.unlabeled_crops, training))
    return figures | {
        "pseudo_labels": sum(counts),
        **quality.summary(collectives.all_sum(tally.to(kept.device)).cpu().numpy()),
        "pseudo_counts": dict(zip(training.classes, counts, strict=True)),
        "thresholds": dict(zip(training.classes, outcome.thresholds.tolist(), strict=True)),
    }
