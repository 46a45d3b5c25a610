import csv
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.store.writer import write_packed
from tests.helpers import TINY, logged, pack_videos, tiny_videos


@pytest.fixture(scope="module")
def features(tmp_path_factory):
    folder = tmp_path_factory.mktemp("features")
    for video in tiny_videos()[-3:]:
        np.save(folder / f"{video.id}.npy", video.features)
    return folder


def predict(*words):
    main(["predict", *map(str, words)])


def results(path):
    return json.loads(path.read_text())["results"]


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_the_model_file_alone_repeats_the_runs_detections(train, features, tmp_path, precision):
    run = train(tmp_path / "run", {"precision": precision})
    asked = [] if precision == "auto" else ["--precision", precision]
    model = shutil.copy(run / "model.safetensors", tmp_path)
    predict("--all", features, "--model", model, "--out", tmp_path / "found.json", *asked)
    assert results(tmp_path / "found.json") == results(run / "detections.json")
    score = dist_sstal.evaluate(run / "truth.json", tmp_path / "found.json")
    assert score == json.loads((run / "result.json").read_text())


def test_packed_data_gives_what_its_files_give(tiny_run, tiny_data, features, tmp_path):
    predict(tiny_data, "--model", tiny_run, "--out", tmp_path / "packed.json")
    predict(features / "v9.npy", "--model", tiny_run, "--out", tmp_path / "one.json")
    assert results(tmp_path / "packed.json")["v9"] == results(tmp_path / "one.json")["v9"] != []


def test_arrays_files_and_the_command_agree(tiny_run, features, tmp_path):
    model, path = dist_sstal.load(tiny_run), features / "v8.npy"
    actions = model(np.load(path))
    assert actions == model(path) == model(np.load(path).T)
    assert 0 < len(actions) < len(model(path, all=True))
    assert [a.start for a in actions] == sorted(a.start for a in actions)
    assert min(a.score for a in actions) >= model.threshold
    predict(path, "--model", tiny_run, "--out", tmp_path / "found.csv")
    rows = csv.DictReader((tmp_path / "found.csv").open())
    assert [(r["label"], float(r["start"])) for r in rows] == [a[:2] for a in actions]
    assert model(path, threshold=1) == []
    assert [a.end for a in model(path, fps=16)] == pytest.approx([2 * a.end for a in actions])


def test_predicting_imports_no_trainer_and_scoring_no_torch(tiny_run, features):
    script = f"""
import sys, dist_sstal
dist_sstal.evaluate({str(tiny_run / "truth.json")!r}, {str(tiny_run / "detections.json")!r})
assert "torch" not in sys.modules
assert dist_sstal.load({str(tiny_run)!r})({str(features / "v8.npy")!r})
assert not {{"deepspeed", "wandb"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_train_from_python_is_the_command(tiny_run, tiny_data, tmp_path):
    result = dist_sstal.train(tmp_path, data=tiny_data, labeled=0.4, settings=TINY)
    assert result == json.loads((tiny_run / "result.json").read_text())
    assert logged(tmp_path) == logged(tiny_run)


def test_what_the_model_cannot_read_is_refused(tiny_run, features, refusal, tmp_path):
    np.save(tmp_path / "wide.npy", np.zeros((50, 33)))
    np.save(tmp_path / "nan.npy", np.full((50, 32), np.nan))
    (tmp_path / "clip.mp4").touch()
    write_packed(tmp_path / "packed", tiny_videos(), stride=4, window=16)
    truth = shutil.copy(tiny_run / "truth.json", tmp_path)
    for words, message in [
        ([tmp_path / "wide.npy"], "[50, 33], but [time, 32] is expected"),
        ([tmp_path / "nan.npy"], "NaN"),
        ([tmp_path / "clip.mp4"], "cannot read video files"),
        ([tmp_path / "packed"], "has stride 4, but the model was trained with 8"),
        ([features, features / "v8.npy"], "hold v8"),
        ([features, "--out", truth], "not a detections file"),
        ([features, "--thresold", 0.5], "Did you mean --threshold?"),
    ]:
        assert message in refusal(predict, *words, "--model", tiny_run)


def test_mixed_frame_rates_are_asked_for(train, features, refusal, tmp_path):
    first, *others = tiny_videos()
    data = pack_videos(tmp_path / "data", [replace(first, fps=30), *others])
    run = train(tmp_path / "run", {"data": data, "steps": 1})
    assert "Give --fps" in refusal(predict, features, "--model", run)


@pytest.mark.parametrize("spelling", ["STIR", "stir.", "\uff53tir", "st ir"])
@pytest.mark.parametrize("side", ["truth", "found"])
def test_a_class_spelled_two_ways_is_named_once(tmp_path, caplog, side, spelling):
    for name in ("truth", "found"):
        odd = spelling if name == side else "stir"
        rows = f"video,start,end,label,score\na,1,2,stir,1\na,5,6,{odd},1\n"
        (tmp_path / f"{name}.csv").write_text(rows, encoding="utf-8")
    dist_sstal.evaluate(tmp_path / "truth.csv", tmp_path / "found.csv")
    [warning] = caplog.messages
    assert repr(spelling) in warning and "'stir'" in warning
