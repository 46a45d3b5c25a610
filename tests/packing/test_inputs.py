import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from dist_sstal.cli import main
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData

PACK = "pack --features features --annotations a.json --out data"
PACK_TABLE = PACK.replace("a.json", "a.csv")
EVALUATE = "evaluate --annotations a.json --detections d.json"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def run(command):
        main(command.split())
        return capsys.readouterr().out

    return run


@pytest.fixture
def refused(capsys):
    def refused(command, message):
        before = set(Path().rglob("*"))
        with pytest.raises(SystemExit) as stop:
            main(command.split())
        assert stop.value.code == 2
        assert re.search(message, capsys.readouterr().err)
        assert set(Path().rglob("*")) == before

    return refused


def video(subset="train", actions=(("run", 1, 2),), **facts):
    listed = [{"label": label, "segment": segment} for label, *segment in actions]
    return {"subset": subset, "fps": 2, "duration": 10, "annotations": listed, **facts}


def annotate(**videos):
    Path("a.json").write_text(json.dumps({"database": videos}))


def extract(folder="features", **shapes):
    Path(folder).mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    arrays = {name: rng.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    for name, values in arrays.items():
        np.save(f"{folder}/{name}.npy", values)
    return arrays


def detect(**videos):
    results = {
        name: [{"label": label, "segment": [a, b], "score": score} for label, a, b, score in rows]
        for name, rows in videos.items()
    }
    Path("d.json").write_text(json.dumps({"results": results}))


def packed(folder="data"):
    return PackedData(Path(folder))


def roles(folder="data"):
    data = packed(folder)
    return [[data.ids[number] for number in data.videos(role)] for role in [*Role][:3]]


def test_pack_keeps_values_times_and_names(run):
    odd = [("=SUM(A1)", 1, 12), ("b", 1, 12), ("b", 1, 12), ("b", 3, 3), ("b", 5, 4)]
    annotate(**{"é 1.2": video("TRAIN", odd), "b": video("test", fps=4), "c": video(actions=[])})
    arrays = extract(**{"é 1.2": (20, 3), "v_b": (40, 3), "c": (19, 3), "spare": (5, 3)})
    summary = run(PACK)
    data = packed()
    assert roles() == [["c", "é 1.2"], [], ["b"]]
    assert data.index.fps.tolist() == [2, 2, 4]
    assert data.manifest.classes == ["=SUM(A1)", "b", "run"]
    assert data.actions(1).segments.tolist() == [list(row[1:]) for row in odd[:2]]
    np.testing.assert_array_equal(data.features(2), arrays["v_b"])
    for remark in ("3 instances run past", "3 instances are repeated", "1 feature files have no"):
        assert remark in summary


def test_files_without_an_entry_are_unlabelled(run, refused):
    annotate(a=video(), empty=video(actions=[]), held=video("test"), other=video("x", []))
    extract(a=(20, 3), empty=(20, 3), v_held=(20, 3), other=(20, 3), new=(1, 3))
    refused(f"{PACK} --unlabeled features", "No frame rate is stated for new.*--fps")
    assert "1 videos of other subsets" in run(f"{PACK} --unlabeled features --fps 5")
    assert roles() == [["a", "empty"], ["new"], ["held"]]
    assert (packed().index.fps[2], packed().index.duration[2]) == (5, 0.2)


@pytest.mark.parametrize(
    ("subsets", "flags", "expected"),
    [
        (["training", "validation"], "", [["a"], [], ["b"]]),
        (["Test", "Validation"], "--train_subset validation", [["b"], [], ["a"]]),
        (["Test", "Validation"], "--eval_subset TEST", [["b"], [], ["a"]]),
        (["train", "val", "test"], "--eval_subset test", [["a"], [], ["c"]]),
        (["train", "train"], "", [["a", "b"], [], []]),
        (["Test", "Validation"], "", r"Test \(1 videos\), Validation.*--train_subset"),
        (["train", "val", "test"], "", "--eval_subset"),
        (["train", "test"], "--eval_subset val", "val names no subset.*test.*train"),
        (["train", "test"], "--train_subset test --eval_subset Test", "cannot both"),
        (["train", None], "", "Give one to b"),
        (["train", "test"], "--holdout 0.5", "without subsets"),
    ],
)
def test_choice_of_subsets(run, refused, subsets, flags, expected):
    annotate(**{name: video(subset) for name, subset in zip("abc", subsets, strict=False)})
    extract(a=(20, 3), b=(20, 3), c=(20, 3))
    if isinstance(expected, str):
        refused(f"{PACK} {flags}", expected)
    else:
        run(f"{PACK} {flags}")
        assert roles() == expected


def test_a_spreadsheet_with_transposed_npz_files(run, refused):
    rows = "".join(f"{name}.mp4;0,5;1,5;run\n" for name in "abcde")
    Path("a.csv").write_text("Video;Start;End;Label\n" + rows)
    Path("features").mkdir()
    arrays = [np.arange(8.0 * length).reshape(8, length) for length in (8, 5, 30, 30, 12)]
    for name, values in zip("abcde", arrays, strict=True):
        np.savez(f"features/{name}.npz", values)
    refused(PACK_TABLE, "--fps")
    assert "no evaluation subset" in run(f"{PACK_TABLE} --fps 10 --stride 5")
    assert packed().index.duration.tolist() == [4, 2.5, 15, 15, 6]
    for number, values in enumerate(arrays):
        np.testing.assert_array_equal(packed().features(number), values.T)


def test_holdout_is_the_same_for_pack_and_evaluate(run):
    annotate(**{name: video(None) for name in "abcde"})
    extract(**dict.fromkeys("abcde", (20, 3)))
    run(f"{PACK} --holdout 0.4")
    detect(**{name: [("run", 1, 2, 1)] for name in roles()[2]})
    result = json.loads(run(f"{EVALUATE} --holdout 0.4 --json"))
    assert (result["videos"], result["average_mAP"]) == (2, 100)
    assert json.loads(run(f"{EVALUATE} --json"))["average_mAP"] == pytest.approx(40)
    Path("test.bundle").write_text("b.txt\n")
    run(f"{PACK}2 --holdout test.bundle")
    assert roles("data2")[2] == ["b"]


def test_a_wrong_stride_is_refused_with_the_right_one(run, refused):
    annotate(a=video(fps=30, duration=60))
    extract(a=(447, 3))
    refused(f"{PACK} --stride 16 --window 16", r"a\.npy has 447 rows.*--stride 4 would fit")
    run(f"{PACK} --stride 4 --window 16")


def test_videos_of_one_row_and_of_ten_hours(run):
    annotate(
        a=video(fps=30, duration=36_000), b=video(actions=[("x", 0, 0.3)], fps=30, duration=0.4)
    )
    extract(a=(269_997, 2), b=(1, 2))
    run(f"{PACK} --stride 4 --window 16")
    assert packed().index.rows.tolist() == [269_997, 1]


def test_stretch_spreads_rows_over_the_duration(run):
    annotate(a=video(duration=10), b=video(duration=400, fps=None))
    extract(a=(100, 3), b=(100, 3))
    run(f"{PACK} --stretch")
    assert [packed().timeline(n).duration(100) for n in (0, 1)] == pytest.approx([10, 400])


def test_times_in_frames_are_noticed_without_a_duration(refused):
    annotate(a=video(actions=[("run", 300, 360)], duration=None))
    extract(a=(20, 3))
    refused(PACK, "start after their video ends.*not frames")


def test_layout_of_equal_shapes(run, caplog):
    annotate(a=video(), b=video())
    extract(a=(64, 20), b=(64, 20))
    run(PACK)
    assert packed().manifest.channels == 64
    annotate(a=video(duration=None), b=video(duration=None))
    run(f"{PACK}2")
    assert packed("data2").manifest.channels == 20 and "--channels" in caplog.text
    run(f"{PACK}3 --channels 64")
    assert packed("data3").manifest.channels == 64


def test_labels_settle_the_layout_of_equal_shapes(run, caplog):
    annotate(**dict.fromkeys("ab", video(actions=[("run", 20, 25)], duration=None)))
    extract(a=(3, 64), b=(3, 64))
    run(PACK)
    assert packed().manifest.channels == 3 and not caplog.text


def test_another_width_is_refused(refused):
    annotate(a=video(), b=video(), c=video())
    extract(a=(20, 4), b=(20, 3), c=(20, 3))
    refused(PACK, r"a\.npy has shape \[20, 4\].*\[time, 3\]")


def test_float16_never_overflows(run):
    annotate(a=video(), b=video())
    arrays = extract(a=(20, 3))
    np.save("features/b.npy", np.full((20, 3), 1e6))
    assert "1 videos have values that float16 would harm" in run(f"{PACK} --float16")
    np.testing.assert_array_equal(packed().features(0), arrays["a"].astype("f2"))
    assert (packed().features(1) == 1e6).all()


def test_missing_features_are_all_listed(run, refused):
    annotate(a=video(), **{name: video("test") for name in [*"bcdefgh", "../x"]})
    extract(a=(20, 3), b=(20, 3))
    extract(".", x=(20, 3))
    refused(PACK, r"\.\./x, c, d, e, f, g, h\..*--skip_missing")
    assert "7 annotated videos have no features" in run(f"{PACK} --skip_missing")


def test_a_video_cannot_both_train_and_evaluate(refused):
    annotate(a=video(), v_a=video("test"))
    extract(a=(20, 3), v_a=(20, 3))
    refused(PACK, "a: in both training and evaluation")


def test_out_is_never_overwritten(refused):
    annotate(a=video())
    extract(a=(20, 3))
    refused(PACK.replace("--out data", "--out features"), "not an empty folder")


@pytest.mark.parametrize(
    ("command", "flag"),
    [(PACK, flag) for flag in ("--stride 0", "--fps nan", "--holdout 20", "--columns video")]
    + [(EVALUATE, flag) for flag in ("--tiou 50", "--tiou 0.3:0.7", "--subset val")],
)
def test_bad_flags(refused, command, flag):
    annotate(a=video())
    refused(f"{command} {flag}", flag)


def test_evaluate_reports_what_matches_nothing(run):
    annotate(a=video(), v_b=video("test"))
    detect(a=[("run", 5, 6, 9)], b=[("run", 1, 2, -3), ("fly", 1, 2, 0)], c=[("run", 1, 2, 1)])
    result = json.loads(run(f"{EVALUATE} --tiou 0.5,0.95 --json"))
    assert result["mAP"] == {"0.5": 50, "0.95": 50}
    assert (result["videos"], result["instances"]) == (1, 1)
    table = run(f"{EVALUATE} --per_class")
    for remark in ("\nrun ", "other subsets", "without annotations", "unannotated classes"):
        assert remark in table


def test_evaluate_refuses_when_nothing_matches(run, refused):
    annotate(a=video("test"))
    detect(b=[("run", 1, 2, 1)])
    refused(EVALUATE, "No video id.*'b'.*'a'")
    detect(a=[(3, 1, 2, 1)])
    refused(EVALUATE, "No label.*'3'.*'run'")
    detect()
    assert json.loads(run(f"{EVALUATE} --json"))["average_mAP"] == 0


@pytest.mark.parametrize(
    "scores",
    [
        {"v_a": {"class": "run", "score": 0.1}, "v_b": {"class": "run", "score": 0.9}},
        {"class": ["fly", "run", "sit"], "results": {"a": [0.9, 0.1, 0], "b": [0, 0.9, 0.1]}},
    ],
)
def test_fusion_renames_and_reranks(run, refused, scores):
    annotate(a=video("test", []), b=video("test"))
    detect(a=[("action", 1, 2, 0.8)], b=[("action", 1, 2, 0.4)])
    Path("s.json").write_text(json.dumps(scores))
    result = json.loads(run(f"{EVALUATE} --video_scores s.json --json"))
    assert (result["average_mAP"], result["video_scores"]) == (100, "s.json")
    assert "fused" in run(f"{EVALUATE} --video_scores s.json")
    detect(b=[("action", 1, 2, -1)])
    refused(f"{EVALUATE} --video_scores s.json", "negative score")


def test_evaluate_imports_nothing_heavy():
    annotate(a=video("test"))
    detect(a=[("run", 1, 2, 1)])
    code = (
        f"import sys; from dist_sstal.cli import main; main({EVALUATE.split()}); "
        "assert not {'torch', 'webdataset', 'h5py'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("truth", "expected", "tolerance"),
    [
        ("actionformer.json", [34.1752, 25.6097, 17.3365, 9.8372, 4.8397], 5e-5),
        ("detections/stpn_truth.json", [34.7, 26.1, 17.7, 10.1, 4.99], 0.05),
    ],
)
def test_known_scores(run, shared_data, truth, expected, tolerance):
    Path("thumos").symlink_to(shared_data.resolve() / "thumos14")
    files = f"--annotations thumos/{truth} --detections thumos/detections/stpn.json"
    result = json.loads(run(f"evaluate {files} --subset test --json"))
    assert list(result["mAP"]) == ["0.3", "0.4", "0.5", "0.6", "0.7"]
    assert list(result["mAP"].values()) == pytest.approx(expected, abs=tolerance)
