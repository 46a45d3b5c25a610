import numpy as np
import pytest

from dist_sstal.config import Model
from dist_sstal.errors import UserError
from dist_sstal.inference.calibration import Sample, calibrated, score_at
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.inference.thresholds import thresholds_of
from dist_sstal.model.card import ModelCard
from dist_sstal.segments import Actions, rivals
from tests.model.helpers import decoding

FOUND = Actions(
    np.array([[20.0, 30], [0, 10], [1, 11], [0, 10], [10, 20], [40, 50]]),
    ["dive", "dive", "dive", "cliff", "cliff", "dive"],
    np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.1]),
)


def card(coexisting, names=("cliff", "dive")):
    time_base = {"stride": 1, "window": 1, "fps": 1, "channels": 1}
    classes = {"classes": names, "coexisting": coexisting}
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
    found = [score_at(np.array([0.8, 0.5, 0.9, 0.1] * 2), count) for count in (0, 2, 4, 6, 8, 99)]
    assert found == pytest.approx([0.9, 0.85, 0.65, 0.3, 0.055, 0.01])


def test_only_a_class_that_is_found_too_often_gets_its_own_threshold():
    def sample(cliffs, dives):
        labels, scores = ["cliff"] * len(cliffs) + ["dive"] * len(dives), np.array(cliffs + dives)
        apart = np.arange(len(labels))[:, None] * 10.0 + [0, 5]
        return Sample([Actions(apart, labels, scores)], expected=np.array([1.0, 1.0]))

    labeled, unlabeled = sample([0.9, 0.7], [0.9, 0.3]), sample([0.8, 0.6, 0.2], [0.4, 0.1])
    chosen = calibrated(card([]), labeled, unlabeled)
    assert thresholds_of(chosen) == pytest.approx({"cliff": 0.7, "dive": 0.5})
    assert thresholds_of(chosen, "dive=0.2") == pytest.approx({"cliff": 0.7, "dive": 0.2})
    assert thresholds_of(chosen, 0.2) == {"cliff": 0.2, "dive": 0.2}
    for other, common in [(None, 0.75 * 0.8), (sample([], []), 0.8 / 2)]:
        assert [*thresholds_of(calibrated(chosen, labeled, other)).values()] == pytest.approx(
            [common] * 2
        )


def test_a_classes_threshold_hides_only_that_class():
    assert shortlist(FOUND, card([]), "dive=0.85").scores.tolist() == [0.5, 0.9]
    assert shortlist(FOUND, card([]), "0.55,dive=0").scores.tolist() == [0.8, 0.9, 0.1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (None, [0.3, 0.3, 0.3]),
        (np.float32(0.5), [0.5, 0.5, 0.5]),
        ({"cut, fine": 1}, [1, 0.3, 0.3]),
        ("0.1,cut, fine=0.2, a=b=.4", [0.2, 0.4, 0.1]),
        ("7 = 1e-1,0.5", [0.5, 0.5, 0.1]),
    ],
)
def test_thresholds_as_people_give_them(given, expected):
    assert [*thresholds_of(card([], ["cut, fine", "a=b", "7"]), given).values()] == expected


@pytest.mark.parametrize(
    "given", [50, -1, float("nan"), [0.1], "", "high", "0,4", "dive=0,4", "diev=0.4", "dive="]
)
def test_bad_thresholds(given):
    with pytest.raises(UserError, match="--threshold"):
        thresholds_of(card([]), given)


@pytest.mark.parametrize("seed", range(5))
def test_the_list_is_that_of_a_plain_greedy_loop(seed):
    random = np.random.default_rng(seed)
    segments = random.uniform(0, [60, 9], (80, 2)).cumsum(1)
    labels, scores = random.choice(["cliff", "dive"], 80), random.random(80)
    kept = []
    for i in (-scores).argsort():
        same = labels[kept] == labels[i]
        if scores[i] >= 0.3 and not rivals(segments[kept], segments[i], same, same).any():
            kept.append(i)
    ours = shortlist(Actions(segments, labels.tolist(), scores), card([(0, 0), (1, 1)]))
    assert sorted(ours.scores) == sorted(scores[kept])
