import numpy as np
import pytest

from dist_sstal.metrics.matching import UNMATCHED, Spans, match
from dist_sstal.segments import tiou


@pytest.mark.parametrize("closest_first", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_agrees_with_a_greedy_loop(seed, closest_first):
    random = np.random.default_rng(seed)
    true, found = (
        Spans(random.integers(1, 9, (count, 2)).cumsum(1) * 1.0, random.integers(2, size=count))
        for count in (12, 30)
    )
    overlap = tiou(found.segments[:, None], true.segments) * (found.groups[:, None] == true.groups)
    pairs = sorted(
        zip(*(overlap >= 0.5).nonzero(), strict=True),
        key=lambda pair: (0 if closest_first else pair[0], -overlap[pair]),
    )
    expected = [UNMATCHED] * 30
    for detection, instance in pairs:
        if expected[detection] == UNMATCHED and instance not in expected:
            expected[detection] = instance
    assert match(true, found, [0.5], closest_first=closest_first).tolist() == [expected]
