"""Average recall of proposals, whatever their class, as ActivityNet defines it."""

from collections.abc import Mapping, Sequence

import numpy as np

from dist_sstal.metrics.matching import Spans, overlaps
from dist_sstal.segments import Actions

TIOU = tuple(np.linspace(0.5, 0.95, 10).tolist())
_ALWAYS, _WHERE_AS_MANY = (1, 5, 10, 50, 100), (200, 500, 1000)


def average_recall(
    truth: Mapping[str, Actions], proposals: Mapping[str, Actions], thresholds: Sequence[float]
) -> dict[str, float]:
    """The percentage of true actions that some proposal covers, averaged over `thresholds`.

    It is keyed by the average number of proposals in a video that has actions. To reach that
    number, every video keeps the same share of its own proposals, the best first.
    """
    videos = [video for video in truth if truth[video]]
    ranked = [_ranked(proposals.get(video)) for video in videos]
    counts, places = np.array([*map(len, ranked)]), np.arange(len(videos))
    owners = places.repeat([len(truth[video]) for video in videos])
    true = Spans(np.concatenate([truth[video].segments for video in videos]), owners)
    found = Spans(np.concatenate(ranked), places.repeat(counts))
    proposal, instance, overlap = overlaps(true, found, min(thresholds))
    rank = proposal - (counts.cumsum() - counts)[found.groups[proposal]]
    best = np.full((len(thresholds), len(owners)), np.inf)  # the first rank that covers each
    for own, threshold in zip(best, thresholds, strict=True):
        np.minimum.at(own, instance[overlap >= threshold], rank[overlap >= threshold])

    total = sum(map(len, proposals.values()))
    numbers = [*_ALWAYS, *(n for n in _WHERE_AS_MANY if n * len(videos) <= total)]
    return {str(n): 100 * float((best < _kept(counts, total, n)[owners]).mean()) for n in numbers}


def _ranked(found: Actions | None) -> np.ndarray:
    if not found or found.scores is None:
        return np.empty((0, 2))
    return found.segments[np.lexsort((*found.segments.T[::-1], -found.scores))]


def _kept(counts: np.ndarray, total: int, average: int) -> np.ndarray:
    """ActivityNet rounds down twice: to 100 a video on average, and then to a share of those."""
    most = max(average, 100)
    first = np.minimum(counts * most * len(counts) // max(total, 1), counts)
    return np.minimum(first * average * len(counts) // max(first.sum(), 1), first)
