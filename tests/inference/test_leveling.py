import numpy as np
import pytest

import dist_sstal
from dist_sstal.inference.leveling import leveled, share_holding
from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.network import Proposals
from dist_sstal.model.model_file import read_model
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video, write_packed
from tests.helpers import prepared
from tests.model.helpers import decoding, small_card

FOUND = Actions(np.arange(8.0).reshape(4, 2), [*"abac"], np.array([0.9, 0.25, 0.45, 0.2]))


def card(presence):
    return small_card().model_copy(update={"presence": presence, "presence_rows": 100})


def test_a_class_that_most_videos_hold_moves_halfway_to_the_usual_score():
    found = leveled(FOUND, 100, card([0.9, 0.8, 0.5]))
    assert found.labels == [*"abac"]
    assert found.scores == pytest.approx([0.6, 0.1**0.5, 0.3, 0.2])
    assert found.segments[:, 0].tolist() == [0, 2, 4, 6]


def test_a_clip_is_not_expected_to_hold_every_class():
    assert sorted(leveled(FOUND, 50, card([0.9, 0.8, 1])).scores) == sorted(FOUND.scores)


def test_a_video_without_detections_holds_no_class():
    nothing = Actions(np.empty((0, 2)), [], np.empty(0))
    assert len(leveled(nothing, 100, card([1, 1, 1]))) == 0
    assert share_holding([FOUND, nothing], card([])).tolist() == [0.5] * 3


def videos(busy, idle):
    """Busy ones hold two actions, and every second of them a rare one too."""
    random = np.random.default_rng(0)
    for number in range(busy + idle):
        spans = [(10, 20, 0), (50, 62, 0), (30, 40, 1)][: (number < busy) * (2 + number % 2)]
        features = random.normal(0, 0.1, (96, 4)).astype("f4")
        for start, end, kind in spans:
            features[start:end, kind] += 3
        segments = np.reshape([span[:2] for span in spans], (-1, 2)).astype(float)
        actions = Actions(segments, [("usual", "rare")[kind] for *_, kind in spans])
        yield Video(f"v{number}", Role.LABELED, features, 1, 96, actions)


def test_presence_counts_videos_and_allows_for_what_is_not_labelled(tmp_path):
    write_packed(tmp_path / "data", videos(8, 0), stride=1, window=1)
    survey, _ = prepared(tmp_path / "data")
    assert survey.training.classes == ["rare", "usual"]
    assert survey.presence == pytest.approx([4 / 9, 8 / 9])

    # A third of each video, which shows a usual action in only half of them.
    rows = [f"v{n},{'0,28' if n % 2 else '64,96'}" for n in range(8)]
    (table := tmp_path / "labeled.csv").write_text("\n".join(["video,start,end", *rows]))
    survey, _ = prepared(tmp_path / "data", {"labeled": table})
    assert survey.training.classes == ["usual"] and survey.presence[0] > 0.75


@pytest.mark.parametrize(("idle", "present"), [(0, True), (12, False)])
def test_a_pool_with_many_empty_videos_turns_leveling_off(tmp_path, idle, present):
    write_packed(tmp_path / "data", videos(10, idle), stride=1, window=1)
    settings = {"labeled": [f"v{n}" for n in range(6)], "steps": 150, "method": "supervised"}
    dist_sstal.train(tmp_path / "run", data=tmp_path / "data", settings=settings)
    assert (read_model(tmp_path / "run")[0].presence[1] > 0.75) == present


class Marker:
    """Finds the rows that are 1, and at the usual speed alone also a ghost."""

    reach = None

    def __call__(self, features):
        [marked] = features[:, 0].nonzero()
        segments = np.array([[marked[0] - 0.5, marked[-1] + 0.5], [70, 90]])
        scores = np.array([[0.6, 0, 0], [0.9 * (len(features) == 100), 0, 0]])
        return Proposals(scores, segments, np.arange(2), np.zeros(2, int))


def test_looks_at_other_speeds_agree_on_an_action_and_outvote_a_ghost():
    model = small_card(decoding(speeds=[1, 0.5, 2], min_score=0.1, snap=False))
    features = np.zeros((100, 1))
    features[20:40] = 1
    found = Localizer(model, Marker()).detect(features, timeline := model.timeline())
    np.testing.assert_allclose(timeline.to_grid(found.segments), [[19.5, 39.5], [70, 90]])
    assert found.scores == pytest.approx([0.6, 0.3])
