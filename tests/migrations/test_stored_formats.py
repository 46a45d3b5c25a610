"""What a release stored must open whole in every later one. Never regenerate these fixtures."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.formats.extractor_record import read_extractor
from dist_sstal.runs import checkpoints
from dist_sstal.runs.folder import RunFolder
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.verify import verify_shards
from dist_sstal.training.whole_run import prepare
from tests.helpers import ROOT, logged, trainer_of

ROLES = {"a": Role.LABELED, "b": Role.LABELED, "c": Role.UNLABELED, "d": Role.EVALUATION}
ACTIONS = [("stir", 2.0, 5.0), ("pour", 9.0, 11.0)]
STEPS = 60


def features(name):
    """What the fixtures were made from: a ripple, raised on one channel during each action."""
    time = np.arange(64)[:, None]
    values = (time * np.arange(1, 5) + ord(name)) % 7 / 8
    for channel, (_, start, end) in enumerate(ACTIONS):
        values[int(4 * start) : int(4 * end), channel] += 2
    return values.astype(np.float16)


@pytest.fixture(params=["format-1", "format-2"])
def stored(request, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests" / "fixtures" / request.param, tmp_path / "copy")
    monkeypatch.chdir(tmp_path / "copy")


def test_packed_data_opens_whole(stored):
    data = PackedData("packed")
    verify_shards(data)
    assert dict(zip(data.ids, data.index.role, strict=True)) == ROLES
    assert data.manifest.extractor == read_extractor(Path())
    for video, name in enumerate(data.ids):
        np.testing.assert_array_equal(data.features(video), features(name))
        actions = data.actions(video)
        found = [
            (label, *span) for label, span in zip(actions.labels, actions.segments, strict=True)
        ]
        assert found == ([] if name == "c" else ACTIONS)


def test_the_model_detects_what_it_did(stored):
    before = json.loads(Path("run/detections.json").read_text())["results"]["d"][:2]
    now = dist_sstal.load("run/model.safetensors")(features("d"), all=True)[:2]
    for action, earlier in zip(sorted(now), sorted(before, key=lambda d: d["label"]), strict=True):
        assert action.label == earlier["label"]
        assert [action.start, action.end] == pytest.approx(earlier["segment"], abs=0.05)
        assert action.score == pytest.approx(earlier["score"], abs=0.02)  # bf16 may be in use


def test_the_checkpoint_loads_whole_and_trains_on(stored):
    from tests.helpers import prepared

    survey, config = prepared("packed", RunFolder(Path("run")).saved_settings())
    resumed = checkpoints.load_newest(Path("run/checkpoints"))
    trainer = trainer_of(survey, config, resumed)
    loaded = {
        f"{part}:{name}": value.cpu()
        for part, tensors in trainer.state().items()
        for name, value in tensors.items()
    }
    [file] = Path("run/checkpoints").glob("*/tensors.safetensors")
    stored = safetensors.torch.load_file(file)
    for name, value in stored.items():
        today = re.sub(r"(?<=[:/])blocks", "backbone.blocks", name).replace(":bank", ":method.bank")
        torch.testing.assert_close(loaded[today], value, rtol=0, atol=0)

    main(["train", "--config", "run/config.yaml", "--out", "run", "--steps", str(STEPS + 10)])
    assert logged(Path("run"), "step") == [30, STEPS, STEPS + 10]
    assert json.loads(Path("run/result.json").read_text())["average_mAP"] > 50


@pytest.mark.parametrize("stored", ["format-2"], indirect=True)
def test_stretches_and_an_exported_model_open_whole(stored):
    data = PackedData("packed")
    assert (data.stretches(1).tolist(), data.ignored(1).tolist()) == ([[1, 14]], [[6, 7]])
    exported, trained = (dist_sstal.load(path)(features("d")) for path in ("model.onnx", "run"))
    assert [action.label for action in exported] == [label for label, *_ in ACTIONS]
    for one, other in zip(exported, trained, strict=True):
        assert one[1:] == pytest.approx(other[1:], abs=0.05)


@pytest.mark.parametrize("stored", ["format-1"], indirect=True)
def test_a_run_resumes_with_its_own_recipe_whatever_the_defaults_are_now(stored):
    folder = RunFolder(Path("run"))
    saved, (_, config) = folder.saved_settings(), prepare(PackedData("packed"), {}, folder)
    assert (config.burn_in, config.npl.weight) == (saved["burn_in"], 1)
    assert (config.optimizer.hold, config.augment.gain, config.augment.echo) == (0, 0, 0)
    assert not (config.npl.scenes or config.npl.balance or config.model.centering)
