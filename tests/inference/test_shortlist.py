import numpy as np
import pytest

from dist_sstal.config import Model
from dist_sstal.inference.shortlist import score_at, shortlist
from dist_sstal.model.card import ModelCard
from dist_sstal.segments import Actions
from tests.model.helpers import decoding

FOUND = Actions(
    np.array([[20.0, 30], [0, 10], [1, 11], [0, 10], [10, 20], [40, 50]]),
    ["dive", "dive", "dive", "cliff", "cliff", "dive"],
    np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.1]),
)


def card(coexisting):
    time_base = {"stride": 1, "window": 1, "fps": 1, "channels": 1}
    classes = {"classes": ["cliff", "dive"], "coexisting": coexisting}
    return ModelCard(
        model=Model(width=8, levels=1), decode=decoding(), threshold=0.3, **time_base, **classes
    )


def test_duplicates_rivals_and_low_scores_go_and_the_rest_is_in_order_of_time():
    assert shortlist(FOUND, card([])).scores.tolist() == [0.8, 0.5, 0.9]
    assert shortlist(FOUND, card([]), threshold=0).scores.tolist() == [0.8, 0.5, 0.9, 0.1]
    assert not shortlist(FOUND, card([]), threshold=1)


def test_classes_seen_together_or_unknown_share_a_span():
    for coexisting in ([(0, 1), (1, 0)], None):
        assert shortlist(FOUND, card(coexisting)).labels == ["dive", "cliff", "cliff", "dive"]


def test_the_threshold_for_a_count_lies_between_the_last_kept_and_the_next():
    found = [score_at([FOUND, FOUND], count, card([])) for count in (0, 2, 4, 6, 8, 99)]
    assert found == pytest.approx([0.9, 0.85, 0.65, 0.3, 0.055, 0.01])
