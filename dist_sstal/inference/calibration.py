"""Choosing a model's thresholds without the evaluation videos.

A threshold should leave actions as frequent as they are in the labelled videos. Unlabelled videos
score as new ones will, and the memorised labelled ones higher.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from dist_sstal.formats.instances import joined
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.model.card import ModelCard
from dist_sstal.segments import Actions

LOWEST_THRESHOLD = 0.01
NEARBY_SHARE = 0.2


class Sample(NamedTuple):
    found: Collection[Actions]  # each video's long list
    expected: np.ndarray  # [classes] how many actions these videos hold at the labelled rates


def calibrated(card: ModelCard, labeled: Sample, unlabeled: Sample | None) -> ModelCard:
    """`card` with a threshold for all classes, and a higher one for those found too often."""
    memorised = _matching_rates(labeled, card)
    if unlabeled is None:
        return card.model_copy(update={"threshold": 0.75 * memorised[0], "class_thresholds": {}})
    # The lower bound is for unlabelled videos that hold few actions.
    common, *own = np.clip(_matching_rates(unlabeled, card), np.divide(memorised, 2), memorised)
    # A class that seems rare is often absent instead, so its threshold is never lowered.
    higher = {name: float(t) for name, t in zip(card.classes, own, strict=True) if t > common}
    return card.model_copy(update={"threshold": float(common), "class_thresholds": higher})


def _matching_rates(sample: Sample, card: ModelCard) -> list[float]:
    """The score that leaves as many as expected: of all classes together, and then of each."""
    listed = joined([shortlist(one, card, LOWEST_THRESHOLD) for one in sample.found])
    scores = np.empty(0) if listed.scores is None else listed.scores
    labels, counts = np.array(listed.labels, str), zip(card.classes, sample.expected, strict=True)
    each = [score_at(scores[labels == name], count) for name, count in counts]
    return [score_at(scores, sample.expected.sum()), *each]


def score_at(scores: np.ndarray, count: float) -> float:
    """A threshold that leaves about `count` of `scores`.

    It is the mean score on both sides of that place. Where right and wrong detections are far
    apart, the last score kept would be the gap's very edge, and lose a new video's weakest action.
    """
    ranked = np.sort(np.append(scores, LOWEST_THRESHOLD))[::-1]
    kept, reach = max(round(count), 1), max(round(NEARBY_SHARE * count), 1)
    return float(ranked.take(np.arange(kept - reach, kept + reach), mode="clip").mean())
