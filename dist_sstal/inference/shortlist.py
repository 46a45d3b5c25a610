"""From the long ranked list to the one that a person reads."""

from collections.abc import Collection, Sequence

import numpy as np

from dist_sstal.model.card import ModelCard
from dist_sstal.segments import Actions, neighbourhoods, rivals

LOWEST_THRESHOLD = 0.01
NEARBY_SHARE = 0.2


def shortlist(found: Actions, card: ModelCard, threshold: float | None = None) -> Actions:
    """The detections that reach the threshold and have no better rival, in order of time."""
    assert found.scores is not None
    order = np.flatnonzero(found.scores >= (card.threshold if threshold is None else threshold))
    order = order[found.segments[order, 0].argsort(kind="stable")]
    segments, scores = found.segments[order], found.scores[order]
    number = {name: position for position, name in enumerate(card.classes)}
    classes = np.array([number[found.labels[i]] for i in order], np.int64)
    coexisting = np.full((len(number), len(number)), card.coexisting is None)
    coexisting[tuple(np.array(card.coexisting or [], np.int64).reshape(-1, 2).T)] = True

    first_near, end_near = neighbourhoods(segments)
    kept = np.zeros(len(order), bool)
    for i in (-scores).argsort(kind="stable"):
        near = first_near[i] + np.flatnonzero(kept[first_near[i] : end_near[i]])
        same, together = classes[near] == classes[i], coexisting[classes[near], classes[i]]
        kept[i] = not rivals(segments[near], segments[i], same, together).any()
    return Actions(segments[kept], [card.classes[c] for c in classes[kept]], scores[kept])


def score_at(found: Collection[Actions], count: float, card: ModelCard) -> float:
    """A threshold that leaves about `count` detections in the short lists of `found`.

    It is the mean score on both sides of that place. Where right and wrong detections are far
    apart, the last score kept would be the gap's very edge, and lose a new video's weakest action.
    """
    lists: Sequence = [shortlist(one, card, LOWEST_THRESHOLD).scores for one in found]
    scores = np.sort(np.concatenate([[LOWEST_THRESHOLD], *lists]))[::-1]
    kept, reach = max(round(count), 1), max(round(NEARBY_SHARE * count), 1)
    return float(scores.take(np.arange(kept - reach, kept + reach), mode="clip").mean())
