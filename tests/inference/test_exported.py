import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import dist_sstal
from dist_sstal import UserError
from dist_sstal.inference import localizer
from dist_sstal.model.backbones import BUILT_IN
from dist_sstal.model.backbones.maxpool import MaxPool
from dist_sstal.model.model_file import build_detector, save_model
from tests.helpers import ROOT, tiny_videos
from tests.model.helpers import ARCHITECTURES, CHANNELS, small_card, stirred


@pytest.fixture(scope="module")
def exported(tiny_run, tmp_path_factory):
    return dist_sstal.export(tiny_run, out=tmp_path_factory.mktemp("export") / "model.onnx")


def assert_same_scores(ours, theirs, features):
    """Near ties may swap two neighbouring detections, which moves a few rows' scores."""
    difference = abs(ours.scores(features) - theirs.scores(features))
    assert difference.shape == (len(features), len(theirs.classes))
    assert (difference > 1e-4).mean() < 0.01


def test_it_scores_as_the_run_did(exported, tiny_run, tmp_path):
    for video in tiny_videos()[-3:]:
        np.save(tmp_path / f"{video.id}.npy", video.features)
    dist_sstal.predict(tmp_path, model=exported, all=True, out=tmp_path / "found.json")
    score = dist_sstal.evaluate(tiny_run / "truth.json", tmp_path / "found.json")["average_mAP"]
    expected = json.loads((tiny_run / "result.json").read_text())["average_mAP"]
    assert score == pytest.approx(expected, abs=0.05) and expected > 0


@pytest.mark.parametrize("rows", [1, 2, 33, 700, 3001])
def test_any_length_gives_what_pytorch_gives(exported, tiny_run, rows, monkeypatch):
    monkeypatch.setattr(localizer, "PIECE_ROWS", 1024)
    features = np.concatenate([video.features for video in tiny_videos()] * 3)[:rows]
    original = dist_sstal.load(tiny_run, precision="fp32")
    assert_same_scores(dist_sstal.load(exported), original, features)


def test_arrays_need_only_numpy_and_onnxruntime_and_files_no_torch(exported, tiny_run, tmp_path):
    np.save(tmp_path / "v.npy", features := tiny_videos()[-1].features)
    script = f"""
import os, sys
before = set(sys.modules)
import numpy as np, dist_sstal
model, features = dist_sstal.load({str(exported)!r}), np.load("v.npy")
print(len(model(features)), model.scores(features).shape[0], os.environ["ORT_DISABLE_TELEMETRY"])
new = {{name.partition(".")[0] for name in set(sys.modules) - before}} - sys.stdlib_module_names
assert {{name for name in new if name[0] != "_"}} == {{"numpy", "onnxruntime", "dist_sstal"}}, new
from dist_sstal.cli import main
main(["predict", "v.npy", "--model", {str(exported)!r}, "--out", "a.csv", "--totals", "b.csv"])
assert not {{"torch", "deepspeed", "pandas"}} & set(sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env={"PYTHONPATH": ROOT}, capture_output=True
    )
    assert not done.returncode, done.stderr.decode()
    count = len(dist_sstal.load(tiny_run, precision="fp32")(features))
    assert done.stdout.decode().splitlines()[0] == f"{count} {len(features)} 1"


def test_the_file_names_no_folder_of_this_machine(exported):
    for folder in (ROOT, Path(torch.__file__).parent):
        assert bytes(folder) not in exported.read_bytes()


def test_what_it_cannot_do_is_refused(exported, tiny_run, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(exported.read_bytes()[:5000])
    model = onnx.load(exported)
    onnx.helper.set_model_props(model, {"dist_sstal": '{"version": 99}'})
    onnx.save(model, tmp_path / "newer.onnx")
    onnx.helper.set_model_props(model, {})
    onnx.save(model, tmp_path / "theirs.onnx")
    for call, message in [
        (lambda: dist_sstal.load(tmp_path / "cut.onnx"), "damaged"),
        (lambda: dist_sstal.load(tmp_path / "theirs.onnx"), "not a dist-sstal model"),
        (lambda: dist_sstal.load(tmp_path / "newer.onnx"), "newer dist-sstal"),
        (lambda: dist_sstal.load(tmp_path / "none.onnx"), "no model at"),
        (lambda: dist_sstal.load(exported, precision="bf16"), "CPU in fp32"),
        (lambda: dist_sstal.load(exported).module, "no torch module"),
        (lambda: dist_sstal.export(exported, out=tmp_path / "b.onnx"), "exported already"),
        (lambda: dist_sstal.export(tiny_run, out=tmp_path / "model.pt"), "must end in .onnx"),
        (lambda: dist_sstal.export(tiny_run, out=tmp_path / "theirs.onnx"), "did not write it"),
    ]:
        with pytest.raises(UserError, match=message):
            call()


class Smoothing(MaxPool):
    def __init__(self, config):
        super().__init__(config)
        self.conv = torch.nn.Conv1d(config.width, config.width, 5, padding=2)
        self.reach += 2

    def forward(self, x, crop, gates):
        return super().forward(self.conv(x.mT).mT, crop, gates)


class Branching(MaxPool):
    def forward(self, x, crop, gates):
        return super().forward(-x if x.shape[1] > 200 else x, crop, gates)


def saved(folder, own=None, **model):
    card = small_card(**model)
    detector = stirred(build_detector(card, backbone=own))
    detector.mean += 3
    detector.deviation *= 2
    save_model(folder / "model.safetensors", card, detector.state_dict())
    return folder


@pytest.mark.long
@pytest.mark.parametrize(
    "model",
    [
        *({"backbone": name} for name in BUILT_IN),
        ARCHITECTURES["global"] | {"backbone": "transformer", "resize": None},
        {"backbone": "mine:Smoothing", "own": Smoothing},
    ],
    ids=str,
)
def test_every_backbone_exports(model, tmp_path):
    run, own = saved(tmp_path, **model), model.get("own")
    ours = dist_sstal.load(dist_sstal.export(run, out=run / "model.onnx", backbone=own))
    original = dist_sstal.load(run, backbone=own, precision="fp32")
    for rows in (1, 7, 64, 1501):
        features = np.random.default_rng(rows).normal(3, 2, (rows, CHANNELS))
        assert_same_scores(ours, original, features)


@pytest.mark.long
def test_a_backbone_that_branches_on_the_length_is_refused(tmp_path):
    run = saved(tmp_path, Branching, backbone="mine:Branching")
    with pytest.raises(UserError, match="cannot be exported for any length"):
        dist_sstal.export(run, out=run / "model.onnx", backbone=Branching)
    assert [file.name for file in run.iterdir()] == ["model.safetensors"]
