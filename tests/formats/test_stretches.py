import numpy as np
import pytest

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import annotations_in_memory, classes_of
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.selections import read_groups, read_labeled
from dist_sstal.formats.stretches import clipped, touching, union


def seconds(spans):
    return {second for start, end in spans for second in range(int(start), int(end))}


@pytest.mark.parametrize("seed", range(20))
def test_stretch_arithmetic_agrees_with_sets_of_seconds(seed):
    random = np.random.default_rng(seed)
    marks, spans = (random.integers([0, 1], [40, 9], (n, 2)).cumsum(1) * 1.0 for n in (4, 12))
    stretches, covered = union(marks), seconds(marks)
    assert seconds(stretches) == covered
    assert (np.diff(stretches.ravel()) > 0).all()
    actions = from_rows([(str(n), *span) for n, span in enumerate(spans)])
    parts = clipped(actions, stretches)
    assert (np.diff(parts.segments) > 0).all()
    for label, span in zip(actions.labels, spans, strict=True):
        expected = seconds([span]) & covered
        assert seconds(parts.segments[[own == label for own in parts.labels]]) == expected
        assert (label in touching(actions, stretches).labels) == bool(expected)


def test_marks_become_stretches_and_actions_outside_make_no_class(caplog):
    marks = [("[labeled]", 0, 6), ("[Labelled]", 5, 10), ("[labeled]", 50, 60)]
    actions = [("a", 8, 12), ("b", 20, 30), ("c", 10, 10), ("Ambiguous", 1, 2)]
    entries = annotations_in_memory({"v": marks + actions, "w": [("a", 1, 2)]}, point_seconds=2)
    assert entries["v"].stretches.tolist() == [[0, 10], [50, 60]]
    assert entries["v"].actions.segments.tolist() == [[8, 12], [9, 11]]
    assert entries["v"].ignored.tolist() == [[1, 2]]
    assert entries["w"].stretches is None
    assert classes_of(entries) == {"a", "c"}
    assert "1 actions outside the [labeled] stretches of v" in caplog.text


def test_a_stretch_may_be_empty_of_actions_but_not_of_time():
    assert not annotations_in_memory({"v": [("[labeled]", 0, 6)]})["v"].actions
    with pytest.raises(UserError, match=r"video v: .labeled. runs from 6 to 6"):
        annotations_in_memory({"v": [("[labeled]", 6, 6), ("a", 1, 2)]})


def test_a_video_is_scored_only_in_its_stretches():
    truth = {"v": [("[labeled]", 0, 20), ("a", 2, 6), ("a", 18, 20), ("a", 70, 80)]}
    found = {"v": [("a", 40, 50, 0.9), ("a", 18, 35, 0.8), ("a", 10, 12, 0.7), ("a", 2, 6, 0.6)]}
    result = dist_sstal.evaluate(truth, found)
    assert result["average_mAP"] == pytest.approx(100 * (1 + 2 / 3) / 2)
    assert (result["instances"], result["videos_scored_in_stretches"]) == (2, 1)


def test_labeled_takes_ids_or_stretches(tmp_path):
    path = tmp_path / "labeled.txt"
    path.write_text("a\nb, take 2\n")
    assert read_labeled(path) == {"a": None, "b, take 2": None}
    path.write_text("Video;Start;End\na;30;1:00\na.mp4;0,5;31\nb;;\n")
    labeled = read_labeled(path)
    assert ([*labeled], labeled["a"].tolist(), labeled["b"]) == (["a", "b"], [[0.5, 60]], None)
    path.write_text("video,start,end\na,5,5\n")
    with pytest.raises(UserError, match="line 2: the stretch ends at 5"):
        read_labeled(path)


def test_groups(tmp_path):
    path = tmp_path / "groups.csv"
    path.write_text("video,group\na,Mouse 3\nb,mouse3\nc,4\n")
    assert read_groups(path) == {"a": "Mouse 3", "b": "Mouse 3", "c": "4"}
    path.write_text("video,group\na,1\na.mp4,2\n")
    with pytest.raises(UserError, match=r"line 3: a\.mp4 is in 2 here and in 1"):
        read_groups(path)
