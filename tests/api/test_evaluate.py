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
