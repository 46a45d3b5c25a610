import math

import numpy as np
import pytest

from dist_sstal.model.nms import soft_nms
from tests.model.helpers import decoding


def overlap(a, b):
    shared = max(0, min(a[1], b[1]) - max(a[0], b[0]))
    return shared / (a[1] - a[0] + b[1] - b[0] - shared)


def naive_soft_nms(segments, classes, scores, count, config):
    live, picked = dict(enumerate(scores)), []
    while live and len(picked) < count and max(live.values()) >= config.min_score:
        best = max(live, key=live.get)
        score, segment = live.pop(best), segments[best]
        same = {
            i: overlap(segment, s) for i, s in enumerate(segments) if classes[i] == classes[best]
        }
        for i in same.keys() & live.keys():
            live[i] *= math.exp(-(same[i] ** 2) / config.sigma)
        if config.vote:
            votes = {i: scores[i] * shared for i, shared in same.items() if shared >= config.vote}
            segment = np.average([segments[i] for i in votes], 0, list(votes.values()))
        picked.append((segment, classes[best], score))
    return zip(*picked, strict=True)


@pytest.mark.parametrize(
    ("candidates", "count", "config"),
    [
        (1, 5, decoding()),
        (256, 1000, decoding(min_score=0.2)),
        (700, 150, decoding()),
        (700, 150, decoding(sigma=0.75, vote=0.6)),
    ],
)
def test_soft_nms_equals_a_naive_loop(candidates, count, config):
    random = np.random.default_rng(0)
    starts = random.uniform(-20, 200, candidates)
    segments = np.stack([starts, starts + 100 ** random.random(candidates)], 1)
    classes, scores = random.integers(3, size=candidates), random.uniform(0.01, 1, candidates)
    expected = naive_soft_nms(segments.tolist(), classes.tolist(), scores.tolist(), count, config)
    for ours, naive in zip(
        soft_nms(segments, classes, scores, count, config), expected, strict=True
    ):
        np.testing.assert_allclose(ours, naive)


def test_only_a_candidate_of_the_same_class_is_lowered():
    segments, classes = np.array([[0.0, 4], [0, 2], [0, 4]]), np.array([0, 0, 1])
    _, kept, scores = soft_nms(segments, classes, np.array([0.9, 0.8, 0.7]), 5, decoding())
    assert kept.tolist() == [0, 1, 0]
    assert scores == pytest.approx([0.9, 0.7, 0.8 * math.exp(-0.25 / 0.5)])


@pytest.mark.parametrize("candidates", [0, 2])
def test_nothing_comes_of_no_candidates_or_faint_ones(candidates):
    segments, classes = np.tile([0.0, 1], (candidates, 1)), np.zeros(candidates, int)
    found = soft_nms(segments, classes, np.full(candidates, 1e-4), 5, decoding())
    assert [part.shape for part in found] == [(0, 2), (0,), (0,)]
