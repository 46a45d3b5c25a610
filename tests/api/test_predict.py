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
from dist_sstal.formats.features import Layout
from dist_sstal.model.backbones.maxpool import MaxPool
from dist_sstal.model.model_file import build_detector, save_model
from dist_sstal.store.writer import write_packed
from tests.helpers import TINY, logged, pack_videos, tiny_videos
from tests.model.helpers import CHANNELS, small_card, stirred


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
    assert [(r["label"], float(r["start"])) for r in rows] == [
        (a.label, round(a.start, 3)) for a in actions
    ]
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
        ([features, "--out", truth], "did not write it"),
        ([features, "--thresold", 0.5], "Did you mean --threshold?"),
    ]:
        assert message in refusal(predict, *words, "--model", tiny_run)


def test_bad_arguments_from_python(tiny_run, features):
    model, video = dist_sstal.load(tiny_run), features / "v8.npy"
    for call, message in [
        (lambda: model(video, threshold=50), "scores from 0 to 1"),
        (lambda: model(video, threshold=0.5, all=True), "either"),
        (lambda: model(video, fps="fast"), "fps cannot be"),
        (lambda: model([[1, 2], [3]]), "array cannot be read"),
        (lambda: model(None), "real numbers"),
        (lambda: model(features), "holds 3 videos"),
        (lambda: dist_sstal.load(None), "path cannot be"),
        (lambda: dist_sstal.load(tiny_run, device="tpu"), "auto, cpu or cuda"),
        (lambda: dist_sstal.predict(model=tiny_run), "needs an input"),
    ]:
        with pytest.raises(dist_sstal.UserError, match=message):
            call()


def test_a_rows_score_is_that_of_the_best_detection_over_it(tiny_run, features):
    model, video = dist_sstal.load(tiny_run), np.load(features / "v8.npy")
    expected, times = np.zeros((len(video), len(model.classes))), model.times(len(video))
    for label, start, end, score in model(video, all=True):
        column = expected[:, model.classes.index(label)]
        np.maximum(column, score * ((start <= times) & (times < end)), out=column)
    assert model.scores(video) == pytest.approx(expected) and expected.any()
    model.module.classifier.output.bias.data -= 50
    assert not model.scores(video).any()


class Own(MaxPool):
    pass


def test_a_users_backbone_must_be_named_again(tmp_path, refusal, monkeypatch):
    card = small_card(backbone="gone:Own")
    weights = stirred(build_detector(card, backbone=Own)).state_dict()
    save_model(tmp_path / "model.safetensors", card, weights)
    np.save(video := tmp_path / "v.npy", np.random.default_rng(0).random((50, CHANNELS)))
    assert "--backbone MODULE:CLASS" in refusal(predict, video, "--model", tmp_path)
    monkeypatch.setitem(sys.modules, "mine", sys.modules[__name__])
    by_name = dist_sstal.predict(video, model=tmp_path, backbone="mine:Own", all=True, device="cpu")
    assert by_name["v"] == dist_sstal.load(tmp_path, backbone=Own, device="cpu")(video, all=True)


def test_corrections_are_never_lost_and_predicting_twice_works(
    tiny_run, features, refusal, tmp_path
):
    out = tmp_path / "found.csv"
    for threshold in (0.5, 0):
        predict(features, "--model", tiny_run, "--out", out, "--threshold", threshold)
    out.write_text(corrected := out.read_text().replace("v8", "v9", 1))
    assert "was edited" in refusal(predict, features, "--model", tiny_run, "--out", out)
    assert out.read_text() == corrected
    own = tiny_run / "detections.json"
    assert "belongs to the run" in refusal(predict, features, "--model", tiny_run, "--out", own)


def test_one_bad_file_costs_only_itself(tiny_run, features, refusal, tmp_path):
    folder, out = shutil.copytree(features, tmp_path / "in"), tmp_path / "found.json"
    (folder / "v8.npy").write_bytes((folder / "v8.npy").read_bytes()[:500])
    message = refusal(predict, folder, "--model", tiny_run, "--out", out)
    assert "Left out 1 of 3 videos" in message and "v8.npy" in message
    assert set(results(out)) == {"v9", "v10"}


def test_sub_folders_are_searched_and_namesakes_go_by_their_paths(tiny_run, features, tmp_path):
    for day, video in [("day1", "v8"), ("day2", "v9")]:
        (tmp_path / day).mkdir()
        shutil.copy(features / f"{video}.npy", tmp_path / day / "cam.npy")
    plain = dist_sstal.predict(features, model=tiny_run)
    for inputs in ([tmp_path], [tmp_path], [tmp_path / "day1", tmp_path / "day2" / "cam.npy"]):
        files = {"out": tmp_path / "found.csv", "totals": tmp_path / "totals.csv"}
        found = dist_sstal.predict(*inputs, model=tiny_run, **files)
        assert found == {"day1/cam": plain["v8"], "day2/cam": plain["v9"]}


def test_columns_go_by_name_and_rows_by_the_clock(tmp_path, capsys):
    names, rows = list("vwxyz"), np.random.default_rng(0).normal(size=(60, CHANNELS))
    table = {"stride": 1, "window": 1, "fps": 10, "layout": Layout(tuple(names), rate=10)}
    card = small_card().model_copy(update=table)
    save_model(tmp_path / "model.safetensors", card, stirred(build_detector(card)).state_dict())
    model, times = dist_sstal.load(tmp_path, precision="fp32"), np.arange(119) / 20
    twice = [np.interp(times, times[::2], column) for column in rows.T[::-1]]
    header = ",".join(["Time (s)", *names[::-1]])
    np.savetxt(tmp_path / "a.csv", np.c_[times, *twice], delimiter=",", header=header, comments="")
    for video in ("a.mp4", "b.mp4"):  # tables beside their videos, as pose trackers leave them
        (tmp_path / video).touch()
    assert model.scores(tmp_path) == pytest.approx(model.scores(rows), abs=1e-4)
    assert f"leaves out {tmp_path / 'b.mp4'}." in capsys.readouterr().err


def test_a_square_array_is_read_as_pack_read_the_training_files(tmp_path):
    square, weights = (
        np.random.default_rng(0).normal(size=(5, 5)),
        stirred(build_detector(small_card())).state_dict(),
    )
    for first in (True, False):
        card = small_card().model_copy(update={"layout": Layout(channels_first=first)})
        save_model(tmp_path / f"{first}.safetensors", card, weights)
    turned, plain = (dist_sstal.load(tmp_path / f"{first}.safetensors") for first in (True, False))
    assert turned(square.T, all=True) == plain(square, all=True) != plain(square.T, all=True)


def test_totals_count_the_short_list_even_beside_all(tiny_run, features, tmp_path):
    name = (model := dist_sstal.load(tiny_run))(features / "v8.npy")[0].label
    shown = dist_sstal.predict(features, model=tiny_run)
    predict(features, "--model", tiny_run, "--all", "--totals", tmp_path / "totals.csv")
    rows = list(csv.DictReader((tmp_path / "totals.csv").open()))
    assert len(rows) == 3 * len(model.classes)
    for row in rows:
        assert int(row["count"]) == sum(a.label == row["label"] for a in shown[row["video"]])
    without = dist_sstal.predict(features, model=tiny_run, threshold=f"{name}=1")
    assert without["v8"] == [action for action in shown["v8"] if action.label != name]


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
