import json
import subprocess
import sys

import numpy as np
import pytest

import dist_sstal
from dist_sstal import Action, UserError

TRUTH = [("a", 0, 10), ("a", 20, 30)]
FOUND = [("a", 0, 10, 0.9), ("a", 1, 10, 0.8), ("a", 20, 26, 0.7)]
KEYS = ("label", "start", "end", "score")


class Columns:
    def __init__(self, rows):
        self.rows, self.columns = rows, list(rows[0])

    def __getitem__(self, name):
        return np.array([row[name] for row in self.rows])


def dicts(rows, **more):
    return [dict(zip(KEYS, row, strict=False)) | more for row in rows]


def with_segments(rows):
    return [{"label": r[0], "segment": np.array(r[1:3]), "score": r[-1]} for r in rows]


FORMS = {
    "tuples": lambda rows: {"v": rows},
    "numpy": lambda rows: {np.str_("v"): [(np.str_(r[0]), *np.float32(r[1:])) for r in rows]},
    "actions": lambda rows: {"v.mp4": [Action(*(*row, 1)[:4]) for row in rows]},
    "bare actions": lambda rows: [Action(*(*row, 1)[:4]) for row in rows],
    "dicts": lambda rows: {"v": dicts(rows)},
    "segments": lambda rows: {"v": with_segments(rows)},
    "rows": lambda rows: dicts(rows, video="v"),
    "data frame": lambda rows: Columns(dicts(rows, video="v")),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_either_side_in_memory(form):
    database = {"database": {"v": {"duration": np.int64(40), "annotations": with_segments(TRUTH)}}}
    results = {"version": 1, "results": {"v": with_segments(FOUND)}}
    for truth, found in [(form(TRUTH), results), (database, form(FOUND))]:
        result = dist_sstal.evaluate(truth, found, tiou=[0.5, 0.7])
        assert result["mAP"] == pytest.approx({"0.5": 250 / 3, "0.7": 50})


def test_numbers_as_names_and_subsets_in_rows():
    truth = dicts([(np.int64(3), 0, 1)], video=7, subset="test")
    truth += dicts([(3, 0, 1)], video=8, subset="train")
    assert dist_sstal.evaluate(truth, {7: [(3, 0, 1, 1)]})["average_mAP"] == 100


@pytest.mark.parametrize(
    ("truth", "found", "message"),
    [
        ({"v": [("a", 0, 1), ("a", 2)]}, {}, r"annotations, video v, at \[1\]: \('a', 2\)"),
        ({"v": [(0.5, 4.0, 2)]}, {}, r"video v, at \[0\]: the label is 0.5"),
        ({"v": [("a", 0, np.nan)]}, {}, r"video v.*\[0\].*finite"),
        ({"v": "a"}, {}, "video v: 'a' is no list"),
        ([("v", 0, 1, 2)], {}, r"at \[0\]: which of"),
        ({"results": {"v": FOUND}}, {}, "holds detections"),
        ({}, {}, "no action"),
        (3, {}, "annotations 3"),
        ({"v": TRUTH}, {"v": TRUTH}, r"detections, video v, at \[0\]\['score'\]"),
        ({"v": TRUTH, "w": TRUTH}, dicts(FOUND), "one video's"),
        ({"v": TRUTH}, dicts(FOUND) + dicts(FOUND, video="v"), "has no video"),
    ],
)
def test_bad_objects_are_named(truth, found, message):
    with pytest.raises(UserError, match=message):
        dist_sstal.evaluate(truth, found)


def test_scoring_imports_no_torch():
    call = f"dist_sstal.evaluate({{'v': {TRUTH}}}, {{'v': {FOUND}}})"
    program = f"import dist_sstal, sys; {call}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_is_scored_on_its_own_videos(tiny_run):
    own = json.loads((tiny_run / "result.json").read_text())
    later = json.loads((tiny_run / "truth.json").read_text())["database"]
    later |= {f"new{number}": next(iter(later.values())) for number in range(9)}
    for truth, flags in [(later, {}), (later, {"holdout": 0.2}), (tiny_run, {})]:
        result = dist_sstal.evaluate(truth, tiny_run / "detections.json", **flags)
        assert (result["videos"], result["mAP"]) == (3, pytest.approx(own["mAP"]))
    copied = json.loads((tiny_run / "detections.json").read_text())
    with pytest.raises(UserError, match=r"--holdout 0\.2 picks .* Give the run as --annotations"):
        dist_sstal.evaluate(later, copied, holdout=0.2)
    assert dist_sstal.evaluate(later, copied)["videos_not_in_detections"] == 9


def test_a_runs_long_list_is_shortened_for_segmentation(tiny_run, tiny_data):
    truth = json.loads((tiny_run / "truth.json").read_text())["database"]
    truth["v8"]["annotations"].append({"label": "throw", "segment": [0, 1]})
    shown = dist_sstal.predict(tiny_data, model=tiny_run)
    shown = {video: shown[video] for video in ("v8", "v9", "v10")}
    scores = [dist_sstal.evaluate(truth, d, metrics="segmentation") for d in (tiny_run, shown)]
    assert scores[0]["frame_accuracy"] == pytest.approx(scores[1]["frame_accuracy"], abs=0.01)


def test_two_spellings_are_one_video_and_points_are_counted(caplog):
    truth = {"r00": TRUTH[:1], "r00.mp4": [*TRUTH[1:], ("bark", 5, 5)]}
    result = dist_sstal.evaluate(truth, {"r00.mp4": FOUND[:2], "r00": FOUND[2:]}, tiou=0.5)
    assert (result["videos"], result["average_mAP"]) == (1, pytest.approx(250 / 3))
    assert "all 1 of bark" in caplog.text
    widened = dist_sstal.evaluate(truth, {"r00": [("bark", 4, 6, 1)]}, point_seconds=2)
    assert widened["AP"]["bark"]["0.7"] == 100


def test_a_table_in_frames_is_not_scored_as_seconds(tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("video,start,end,label\nv,31,90,a\nv,151,180,a\nv,211,240,a\n")
    found = {"v": [("a", 1, 3, 1), ("a", 5, 6, 1), ("a", 7, 8, 1)]}
    for fps in (30, None):
        with pytest.raises(UserError, match="--unit frames"):
            dist_sstal.evaluate(table, found, fps=fps)
    assert dist_sstal.evaluate(table, {"v": [("a", 0, 0.1, 1)]})["average_mAP"] == 0
    assert dist_sstal.evaluate(table, found, fps=30, unit="frames", tiou=1)["average_mAP"] == 100
    assert dist_sstal.evaluate(table, found, fps=30, unit="seconds")["average_mAP"] == 0
