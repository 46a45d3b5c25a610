"""From the long ranked list to the one that a person reads."""

from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.inference.thresholds import Threshold, thresholds_of
from dist_sstal.segments import Actions, neighbourhoods, rivals

if TYPE_CHECKING:
    from dist_sstal.model.card import ModelCard


def shortlist(found: Actions, card: ModelCard, threshold: Threshold | None = None) -> Actions:
    """The detections that have no better rival and reach their threshold, in order of time.

    Rivals are settled first, so a threshold only ever hides detections of its own class.
    """
    assert found.scores is not None
    needed = thresholds_of(card, threshold)
    order = np.flatnonzero(found.scores >= min(needed.values()))
    order = order[found.segments[order, 0].argsort(kind="stable")]
    segments, scores = found.segments[order], found.scores[order]
    number = {name: position for position, name in enumerate(card.classes)}
    classes = np.array([number[found.labels[i]] for i in order], np.int64)
    kept = _unrivalled(segments, classes, scores, card)
    kept &= scores >= np.array([*needed.values()])[classes]
    return Actions(segments[kept], [card.classes[c] for c in classes[kept]], scores[kept])


def _unrivalled(
    segments: np.ndarray, classes: np.ndarray, scores: np.ndarray, card: ModelCard
) -> np.ndarray:
    coexisting = np.full((len(card.classes),) * 2, card.coexisting is None)
    coexisting[tuple(np.array(card.coexisting or [], np.int64).reshape(-1, 2).T)] = True
    first_near, end_near = neighbourhoods(segments)
    kept, beaten = np.zeros((2, len(scores)), bool)
    for i in (-scores).argsort(kind="stable").tolist():
        if not beaten[i]:
            kept[i], near = True, slice(first_near[i], end_near[i])
            same, together = classes[near] == classes[i], coexisting[classes[i], classes[near]]
            beaten[near] |= rivals(segments[near], segments[i], same, together)
    return kept
