"""Evening out how strongly each recording shows a class.

Scores rise and fall with the person and the place. A class that nearly every recording holds is
probably where it scores best in this one, even if that score is low.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.model.decoding import leveling_gains
from dist_sstal.segments import Actions

if TYPE_CHECKING:
    from dist_sstal.model.card import ModelCard

STRONGEST = 0.5  # any stronger, and a guess at an absent class outranks true actions
CREDIBLE = 0.1  # the score from which an unlabelled video may hold a class


def leveled(found: Actions, rows: int, card: ModelCard) -> Actions:
    """One video's long list, levelled and again by falling score."""
    if not card.presence:
        return found
    classes, best = _best_scores(found, card)
    presence = np.multiply(card.presence, min(1, rows / card.presence_rows))  # a clip holds less
    scores = found.scores * leveling_gains(best, presence, STRONGEST)[classes]
    order = (-scores).argsort(kind="stable")
    labels = [found.labels[i] for i in order]
    return replace(found, segments=found.segments[order], labels=labels, scores=scores[order])


def share_holding(videos: Collection[Actions], card: ModelCard) -> np.ndarray:
    """For each class, the share of these long lists in which it has a credible detection."""
    return np.mean([_best_scores(found, card)[1] >= CREDIBLE for found in videos], 0)


def _best_scores(found: Actions, card: ModelCard) -> tuple[np.ndarray, np.ndarray]:
    """Each detection's class, and each class's best score."""
    assert found.scores is not None
    number = {name: place for place, name in enumerate(card.classes)}
    classes, best = np.array([number[name] for name in found.labels], int), np.zeros(len(number))
    np.maximum.at(best, classes, found.scores)
    return classes, best
