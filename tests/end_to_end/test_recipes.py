"""The commands of docs/public-datasets.md, on real annotations with generated features."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

from dist_sstal.cli import main
from tests.helpers import ROOT, logged

BRIEFLY = "--model.width 32 --steps 3 --burn_in 1 --log_every 1 --precision fp32 --batch.minimum 2"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("features").mkdir()
    Path("configs").symlink_to(ROOT / "configs")


def generate(video, frames, stride):
    rows = max(1, int(frames - 16) // stride + 1)
    np.save(f"features/{video}.npy", np.random.default_rng(rows).normal(size=(rows, 8)))


def train(flags):
    main(f"train --data data --out run {flags} {BRIEFLY}".split())
    losses = logged(Path("run"))
    assert len(losses) == 3 and np.isfinite(losses).all()


def evaluate(flags, capsys):
    capsys.readouterr()
    main(f"evaluate --annotations a.json --detections run/detections.json --json {flags}".split())
    return json.loads(capsys.readouterr().out)


def test_thumos14(shared_data, capsys):
    database = json.loads((shared_data / "thumos14/actionformer.json").read_text())["database"]
    database = {name: database[name] for name in sorted(database)[::30]}
    Path("a.json").write_text(json.dumps({"database": database}))
    for name, video in database.items():
        generate(name, video["duration"] * video["fps"], stride=4)
    flags = "--stride 4 --window 16 --train_subset validation --eval_subset test"
    main(f"pack --features features --annotations a.json --out data {flags}".split())
    train("--config configs/thumos14.yaml --labeled 0.4")
    result = evaluate("--subset test", capsys)
    assert result["videos"] == sum(video["subset"] == "Test" for video in database.values())
    assert result["mAP"] == pytest.approx(json.loads(Path("run/result.json").read_text())["mAP"])
    assert result["detections"] > 0


def test_activitynet_with_its_published_split(shared_data, capsys):
    folder = shared_data / "activitynet"
    header, *lines = (folder / "video_info_new_0.9.csv").read_text().splitlines()
    Path("video_info.csv").write_text("\n".join([header, *lines[::300]]))
    subsets = {row["video"]: row["subset"] for row in csv.DictReader([header, *lines[::300]])}
    published = json.loads((folder / "anet_anno_action.json").read_text())
    Path("a.json").write_text(json.dumps({name: published[name] for name in subsets}))
    for name in subsets:
        generate(name, published[name]["duration_second"] * 25, stride=16)
    flags = "--stride 16 --window 16 --stretch"
    main(f"pack --features features --annotations a.json --out data {flags}".split())
    train("--config configs/activitynet.yaml --labeled video_info.csv")
    labeled = {name for name in subsets if subsets[name] == "training"}
    assert set(Path("run/labeled.txt").read_text().split()) == labeled
    found = json.loads(Path("run/detections.json").read_text())["results"]
    assert {one["label"] for own in found.values() for one in own} == {"action"}
    tiou = "0.5,0.55,0.6,0.65,0.7,0.75,0.8,0.85,0.9,0.95"
    Path("scores.json").symlink_to(folder / "spot_best_score.json")
    result = evaluate(f"--subset validation --tiou {tiou} --video_scores scores.json", capsys)
    assert len(result["mAP"]) == 10 and result["detections"] > 0
    assert result["videos"] == [*subsets.values()].count("validation")
