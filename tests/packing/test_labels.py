"""Labels that change, stop early, or would leak between training and the score."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from tests.helpers import instance, pack_videos, prepared, tiny_videos

MARK = "[labeled]"
ARRAYS = {f"v{n}": np.random.default_rng(n).normal(size=(100, 3)) for n in range(12)}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pack(annotations, **flags):
    given = {"features": ARRAYS, "unlabeled": ARRAYS, "fps": 1, "out": "data"} | flags
    return dist_sstal.pack(annotations=annotations, **given)


def update(annotations, **flags):
    return dist_sstal.pack(update=True, annotations=annotations, out="data", **flags)


def rows(*spans, video="v0"):
    return [
        instance(video, start, end, label[0] if label else "groom") for start, end, *label in spans
    ]


def labels_of(video="v0"):
    data = PackedData("data")
    number = data.ids.index(video)
    stretches = data.stretches(number)
    return data.actions(
        number
    ).segments.tolist(), stretches if stretches is None else stretches.tolist()


def evaluating():
    data = PackedData("data")
    return {data.ids[video] for video in data.videos(Role.EVALUATION)}


def test_an_update_adds_stretches_and_joins_an_action_across_their_edge():
    pack(rows((0, 20, MARK), (2, 5), (17, 20)))
    update(rows((20, 40, MARK), (20, 23), (30, 33), (80, 90, MARK)))
    expected = [[2, 5], [17, 23], [30, 33]], [[0, 40], [80, 90]]
    assert labels_of() == expected
    update(rows((20, 40, MARK), (20, 23), (30, 33), (80, 90, MARK)))
    assert labels_of() == expected
    update(rows((2, 5), (17, 23), (30, 33), (60, 70)))  # now it is labelled throughout
    assert labels_of() == ([[2, 5], [17, 23], [30, 33], [60, 70]], None)


def test_changes_need_the_users_word_and_are_listed():
    pack(rows((2, 5), (40, 45, "rear"), (80, 85)))
    corrected = rows((30, 60, MARK), (41, 45))
    change = "v0 loses rear 40-45 s and gains groom 41-45 s."
    with pytest.raises(UserError, match=f"{change}.*--replace_labels"):
        update(corrected)
    summary = update(corrected, replace_labels=True)
    assert change in summary and "no video shows any more: rear" in summary
    assert labels_of() == ([[2, 5], [41, 45], [80, 85]], None)
    assert "loses groom 2-5 s, groom 41-45 s." in update(rows((80, 85)), replace_labels=True)


@pytest.mark.parametrize("slip", ["grom", "Walk", "wakl"])
def test_a_class_that_may_be_a_slip_needs_the_users_word(slip):
    pack(rows((2, 5), (70, 75, "walk"), (80, 85, "step 1")))
    new = rows((2, 5, slip), (60, 65, "rear"), (70, 75, "step 2"), video="v1")
    with pytest.raises(UserError, match=f"'{slip}' is much like '(groom|walk)'\\. .*--new_classes"):
        update(new)
    classes = ", ".join(sorted([slip, "rear", "step 2"]))
    assert f"New classes: {classes}." in update(new, new_classes=slip)


def test_held_out_videos_stay_held_out_as_labels_are_added():
    def labelled(videos):
        return [row for n in videos for row in rows((70, 75), video=f"v{n}")]

    pack(labelled(range(5)), holdout=0.2)
    before = evaluating()
    update(labelled(range(10)), holdout=0.2)
    assert len(before) == 1 and len(added := evaluating() - before) == 1
    assert int(added.pop()[1:]) >= 5
    update(labelled([10]), holdout=0.2)
    assert len(evaluating()) == 2


def test_test_videos_never_join_the_unlabelled_ones():
    action = [{"label": "groom", "segment": [70, 75]}]
    subsets = {"v0": "train", "v1": "val", "v2.mp4": "test"}
    database = {video: {"subset": own, "annotations": action} for video, own in subsets.items()}
    pack({"database": database}, eval_subset="val", unlabeled=None)
    for _ in range(2):
        assert "1 videos of other subsets" in update(None, unlabeled=ARRAYS, fps=1)
        assert {*PackedData("data").ids} == ARRAYS.keys() - {"v2"}


def every_ten_seconds(video, until=100):
    return rows(*((start, start + 3) for start in range(4, until, 10)), video=video)


def test_labels_that_stop_early_teach_no_background():
    whole = every_ten_seconds("v1") + every_ten_seconds("v2")
    summary = pack(whole + every_ten_seconds("v0", 33))
    assert "stop early in v0 at 27 of 100 s" in summary
    assert (labels_of()[1], labels_of("v1")[1]) == ([[0, 27]], None)
    update(every_ten_seconds("v0", 33) + rows((0, 100, MARK)))
    assert labels_of()[1] == [[0, 100]]


def test_an_evaluation_video_whose_labels_stop_early_is_named():
    Path("held.txt").write_text("v0")
    summary = pack(every_ten_seconds("v1") + every_ten_seconds("v0", 33), holdout="held.txt")
    caution = "may stop early in v0 at 27 of 100 s"
    assert caution in summary and caution in dist_sstal.check("data") and labels_of()[1] is None


def test_a_time_base_that_leaves_most_rows_empty_is_questioned():
    labels = [row for n in range(3) for row in rows((2 + n, 9), (12, 15 + n), video=f"v{n}")]
    with pytest.raises(UserError, match=r"first 17% of their videos.*give --stride"):
        pack(labels)
    assert "Packed" in pack(labels, stride=1)


def test_ambiguous_spans_are_stored_as_ignored():
    pack(rows((70, 75), (10, 20, "Ambiguous")))
    assert PackedData("data").ignored(0).tolist() == [[10, 20]]


def test_train_leaves_copies_of_training_videos_out_of_its_score(train, capfd):
    videos = tiny_videos()
    videos[9] = replace(videos[2], id="copy", role=Role.EVALUATION)
    run = train(Path("run"), {"data": pack_videos(Path("data"), videos), "steps": 2, "burn_in": 1})
    assert "evaluation videos copy have the very features" in "".join(capfd.readouterr())
    assert json.loads((run / "result.json").read_text())["videos"] == 2
    assert [*json.loads((run / "detections.json").read_text())["results"]] == ["v8", "v10"]


def test_a_finished_set_is_packed_as_published():
    def entry(until):
        spans = [{"label": "a", "segment": [at, at + 3]} for at in range(4, until, 10)]
        return {"subset": "train", "duration": 100, "annotations": spans}

    assert "may stop early in v0" in pack({"database": {"v0": entry(33), "v1": entry(100)}})
    assert labels_of()[1] is None


@pytest.mark.parametrize("seed", range(4))
def test_labelling_piece_by_piece_gives_the_whole_labels(seed):
    random = np.random.default_rng(seed)
    spans = np.sort(random.uniform(0, 100, 16)).reshape(-1, 2)
    cuts = np.r_[0, np.sort(random.uniform(0, 100, 5)), 100]
    pack(rows((70, 75), video="v1"))
    for at in random.permutation(6):
        cut = [(a, b) for a, b in spans.clip(cuts[at], cuts[at + 1]) if a < b]
        update(rows((cuts[at], cuts[at + 1], MARK), *cut))
    assert labels_of() == (spans.tolist(), [[0, 100]])


def in_label_studio(rate):
    """An export with an action every ten seconds, from a project that counts `rate` frames."""
    ranges = [{"start": at * rate + 1, "end": (at + 3) * rate} for at in range(4, 100, 10)]
    done = [{"result": [{"value": {"ranges": ranges, "timelinelabels": ["groom"]}}]}]
    tasks = [{"data": {"video": f"v{n}.mp4"}, "annotations": done} for n in range(3)]
    Path("export.json").write_text(json.dumps(tasks))
    return "export.json"


@pytest.mark.parametrize("fps", [30, 15])
def test_label_studios_default_rate_shows_in_where_the_labels_end(fps):
    with pytest.raises(UserError, match=r"at 24 they would reach 97%.*--label_fps.*24 unless set"):
        pack(in_label_studio(24), fps=fps, stride=fps)
    expected = [[at, at + 3] for at in range(4, 100, 10)]
    pack(in_label_studio(24), fps=fps, stride=fps, label_fps=24)
    assert labels_of()[0] == expected
    assert "Already packed" in pack(in_label_studio(fps), fps=fps, stride=fps)


def test_repeated_and_empty_instances_make_no_class_and_raise_no_rate():
    plain, extra = every_ten_seconds("v0"), rows((4, 7), (4, 7), (20, 20), (30, 30, "bark"))
    pack(plain, out="plain")
    assert "1 classes" in pack(plain + extra)
    one, other = (prepared(folder)[0].training for folder in ("plain", "data"))
    assert one.classes == other.classes == ["groom"]
    assert one.class_rates.tolist() == other.class_rates.tolist() == [10 / 100]
