import numpy as np
import pytest

from dist_sstal.formats.instances import from_rows
from dist_sstal.metrics.average_precision import gain, score
from dist_sstal.metrics.bootstrap import trust
from dist_sstal.metrics.ranking import Ranking

TIOU = [0.3, 0.7]


def study(random, videos, actions=6):
    """Videos that differ in how hard they are, each with one detection an action."""
    truth, found = {}, {}
    for video in map(str, range(videos)):
        rows = [(random.choice(["a", "b"]), 20 * n, 20 * n + 10) for n in range(actions)]
        shifts = random.normal(0, random.uniform(0.5, 6), actions)
        moved = [(c, s + by, e + by) for (c, s, e), by in zip(rows, shifts, strict=True)]
        truth[video], found[video] = from_rows(rows), from_rows(moved, random.random(actions))
    return truth, found


@pytest.mark.parametrize("seed", range(5))
def test_a_draw_scores_as_real_copies_of_its_videos(seed):
    random = np.random.default_rng(seed)
    truth, found = study(random, 6)
    copies = random.multinomial(6, [1 / 6] * 6)
    names = [(f"{v}/{n}", v) for v in truth for n in range(copies[int(v)])]
    copied = score(*({new: own[old] for new, old in names} for own in (truth, found)), TIOU)
    [drawn] = Ranking(truth, found, TIOU).average_precision(copies[None] * 1.0)
    assert np.nanmean(drawn) == pytest.approx(copied["average_mAP"])


def test_the_interval_holds_the_score_of_many_videos():
    random = np.random.default_rng(0)
    true_score = score(*study(random, 800), TIOU)["average_mAP"]
    low, high = np.transpose([score(*study(random, 12), TIOU)["interval"] for _ in range(60)])
    assert ((low <= true_score) & (true_score <= high)).mean() >= 0.88
    assert (high - low).mean() < 40


def test_copies_in_one_group_do_not_narrow_the_interval():
    truth, found = study(np.random.default_rng(0), 8)
    groups = {f"{video}/{n}": video for video in truth for n in range(4)}
    copied = [{new: own[old] for new, old in groups.items()} for own in (truth, found)]
    alone = score(truth, found, TIOU)["interval"]
    assert score(*copied, TIOU, groups=groups)["interval"] == pytest.approx(alone, abs=1e-3)
    assert np.ptp(score(*copied, TIOU)["interval"]) < 0.6 * np.ptp(alone)


def test_a_gain_is_judged_on_the_same_draws():
    truth, found = study(np.random.default_rng(0), 10)
    assert gain(truth, found, found, TIOU) == {"average_mAP": 0, "interval": [0, 0]}
    alone, over_nothing = score(truth, found, TIOU), gain(truth, found, {}, TIOU)
    assert over_nothing["average_mAP"] == pytest.approx(alone["average_mAP"])
    assert over_nothing["interval"] == pytest.approx(alone["interval"])


def test_a_flawless_score_on_little_data_says_so():
    def said(videos, classes=()):
        rows = [("a", 0, 1), ("a", 2, 3)]
        found = dict.fromkeys(map(str, range(videos)), from_rows(rows, [1, 1]))
        return " ".join(trust(score(found, found, TIOU, classes=classes)))

    assert said(1).startswith("Too few videos (1) and actions (2) to trust")
    assert said(15).endswith("90.0 to 100.0.")
    assert said(15, ["a", "b"]).endswith("for all 2: the scored videos have no b.")
