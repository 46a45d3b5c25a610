import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from dist_sstal.cli import main
from dist_sstal.model.model_file import load_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.training.whole_run import prepare
from tests.helpers import logged, pack_videos, tiny_videos


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_writes_its_files(tiny_run):
    assert logged(tiny_run, "step") == list(range(1, 13))
    assert (np.diff(logged(tiny_run, "seconds")) > 0).all()
    per_step = np.diff(logged(tiny_run, "snippets"), prepend=0)
    assert (per_step[:6] <= 4 * 128).all() and (per_step[6:] > 4 * 128).all()
    assert [count > 0 for count in logged(tiny_run, "pseudo_labels")] == [False] * 6 + [True] * 6
    assert len((tiny_run / "labeled.txt").read_text().split()) == 3
    (record,) = tiny_run.glob("wandb/offline-run-*/run-*.wandb")
    assert b"pseudo_labels" in record.read_bytes() and b"average_mAP" in record.read_bytes()


def test_the_result_is_what_evaluate_prints(tiny_run, capsys):
    files = ["--annotations", tiny_run / "truth.json", "--detections", tiny_run / "detections.json"]
    capsys.readouterr()
    main(["evaluate", *map(str, files), "--json"])
    result = json.loads((tiny_run / "result.json").read_text())
    assert json.loads(capsys.readouterr().out) == result
    assert result["average_mAP"] > 0


def test_the_score_before_pseudo_labels_is_that_of_the_burn_in_alone(train, tiny_run, tmp_path):
    main(["train", "--config", str(tiny_run / "config.yaml"), "--steps=6", f"--out={tmp_path}"])
    assert (tiny_run / "burn_in.json").read_text() == (tmp_path / "result.json").read_text()


def test_a_model_that_learned_an_evaluation_video_cannot_start_a_run(
    train, tiny_run, refusal, tmp_path
):
    learned = (tiny_run / "labeled.txt").read_text().split()[0]
    videos = [
        replace(v, id="moved", role=Role.EVALUATION) if v.id == learned else v
        for v in tiny_videos()
    ]
    given = {"data": pack_videos(tmp_path / "data", videos), "init": tiny_run}
    assert "learned the labels of moved" in refusal(train, tmp_path / "run", given)


def test_more_steps_say_what_the_run_keeps(train, tiny_run, tmp_path, capsys):
    train(shutil.copytree(tiny_run, tmp_path / "run"), {"steps": 13})
    assert "keeps the burn-in of 6" in capsys.readouterr().err


def test_a_trial_does_not_pass_for_the_run_without_steps(tiny_run, tiny, tmp_path, capsys):
    folder = RunFolder(shutil.copytree(tiny_run, tmp_path / "run"))
    given = {key: value for key, value in tiny.items() if key != "steps"}
    data = PackedData(tiny["data"])
    _, config = prepare(data, given, folder)
    folder.begin(config, data.fingerprint, folder.labeled.read_text(), given)
    assert config.steps > 12 and not folder.result.exists()
    assert re.search("goes on from 12 steps.*burn-in of 6.*--out", capsys.readouterr().err)


def test_config_and_labeled_ids_repeat_a_run(tiny_run, tmp_path):
    files = ["--config", tiny_run / "config.yaml", "--labeled", tiny_run / "labeled.txt"]
    main(["train", *map(str, files), "--out", str(tmp_path)])
    assert logged(tmp_path) == logged(tiny_run)


@pytest.mark.parametrize("settings", [{}, {"augment.vba": 1}])
def test_hidden_labels_change_no_loss(train, tmp_path, settings):
    random = np.random.default_rng(0)

    def scrambled(video):
        count = random.integers(1, 40)
        segments = np.sort(random.uniform(0, video.duration, (count, 2)))
        labels = random.choice(["walk", "fall", "a class of its own"], count).tolist()
        return replace(video, actions=Actions(segments, labels))

    videos, runs = tiny_videos(), []
    (tmp_path / "ids.txt").write_text("v0\nv1\nv2\n")
    for name, rest in {"true": videos[3:], "scrambled": map(scrambled, videos[3:])}.items():
        data = pack_videos(tmp_path / name, [*videos[:3], *rest])
        given = {"data": data, "labeled": tmp_path / "ids.txt"}
        runs.append(train(tmp_path / f"{name}-run", given | settings))
    true, other = runs
    assert logged(true) == logged(other)
    assert (true / "model.safetensors").read_bytes() == (other / "model.safetensors").read_bytes()
    assert sum(logged(true, "pseudo_labels")) > 0


def test_supervised_is_the_same_recipe_without_the_unlabelled_videos(train, tiny_run, tmp_path):
    control = train(tmp_path, {"method": "supervised"})
    assert logged(control)[:6] == logged(tiny_run)[:6]
    assert logged(control)[6] != logged(tiny_run)[6]
    assert set(logged(control, "pseudo_labels")) == {0}


def test_a_moved_run_resumes_to_the_same_losses(train, tmp_path):
    whole = train(tmp_path / "whole", {"checkpoint_every": 8})
    moved = shutil.copytree(whole, tmp_path / "moved")
    shutil.rmtree(moved / "checkpoints" / "step-00000012")
    train(moved)
    assert logged(moved, "step") == list(range(1, 13))
    assert logged(moved) == logged(whole)
    assert logged(moved, "seconds")[:8] == logged(whole, "seconds")[:8]
    assert (moved / "model.safetensors").read_bytes() == (whole / "model.safetensors").read_bytes()


def test_without_an_evaluation_subset_there_is_no_result(train, tmp_path, capsys):
    data = pack_videos(tmp_path / "data", tiny_videos(evaluation=0))
    run = train(tmp_path / "run", {"data": data, "steps": 2})
    assert "no evaluation subset" in capsys.readouterr().err
    assert (run / "model.safetensors").exists() and not (run / "result.json").exists()


def test_videos_of_one_row_and_without_actions_train(train, tmp_path):
    first, *others = tiny_videos()
    nothing = Actions(np.empty((0, 2)), [])
    odd = [
        replace(first, id="one row", features=first.features[:1], actions=nothing, duration=0.5),
        replace(first, id="background", actions=nothing),
        replace(first, id="u", role=Role.UNLABELED, features=first.features[:1], actions=nothing),
    ]
    data = pack_videos(tmp_path / "data", [*odd, *others])
    assert np.isfinite(logged(train(tmp_path / "run", {"data": data, "labeled": 1}))).all()


def test_init_keeps_known_classes_and_starts_new_ones_afresh(train, tiny_run, tmp_path):
    def renamed(video):
        labels = [label.replace("fall", "zoom") for label in video.actions.labels]
        return replace(video, actions=replace(video.actions, labels=labels))

    data = pack_videos(tmp_path / "data", map(renamed, tiny_videos()))
    settings = {"data": data, "init": tiny_run, "steps": 1, "optimizer.learning_rate": 1e-12}
    (old_card, old), (card, new) = load_model(tiny_run), load_model(train(tmp_path / "r", settings))
    assert card.classes == [*old_card.classes[1:], "zoom"]
    old, new = old.state_dict(), new.state_dict()
    for key in ("embedding.0.conv.weight", "mean"):
        torch.testing.assert_close(new[key], old[key])
    bias = "classifier.output.bias"
    torch.testing.assert_close(new[bias][:-1], old[bias][1:])
    assert new[bias][-1].sigmoid().item() == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stpes": 3}, "Unknown setting stpes. Did you mean --steps?"),
        ({"model.widht": 3}, "Did you mean --model.width?"),
        ({"method": "semi"}, "'npl' or 'supervised'"),
        ({"steps": "many"}, "--steps many"),
        ({"labeled": 10}, "--labeled 10 is neither a file of ids nor a share"),
        ({"data": "nowhere"}, "nowhere is not packed data"),
        ({"data": "none"}, "none is not packed data"),
        ({"config": "none.yaml"}, "no config file none.yaml"),
        ({"batch.row_length": 130}, "multiple of 4"),
        ({"data": ""}, "--data needs a value"),
        ({"decode.span": ""}, "--decode.span needs a value"),
        ({"keys": 1}, "Unknown flag --keys"),
        ({"tiou": "0,0.5"}, "tiou cannot be 0"),
        ({"init": "nowhere"}, "no model at nowhere"),
    ],
)
def test_mistakes_are_refused_before_anything_is_written(
    train, refusal, tmp_path, settings, message
):
    assert message in refusal(train, tmp_path / "run", settings)
    assert not (tmp_path / "run").exists()


def test_a_folder_with_something_else_is_left_alone(train, refusal, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert "holds config.yaml, not a run" in refusal(train, tmp_path)
    assert contents(tmp_path) == {tmp_path / "config.yaml": b"mine"}


def test_another_recipe_or_other_data_does_not_resume(train, tiny_run, refusal, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    before = contents(run)
    other = pack_videos(tmp_path / "other", tiny_videos(training=9))
    for settings, message in [
        ({"model.width": 32}, "model.width was 16 and is now 32"),
        ({"steps": 11}, "steps was 12 and is now 11"),
        ({"labeled": 0.6}, "other labelled videos"),
        ({"data": other}, "other data"),
    ]:
        assert message in refusal(train, run, settings)
    assert contents(run) == before


def test_a_model_whose_checkpoints_are_gone_is_not_trained_over(train, tiny_run, refusal, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints"))
    before = contents(run)
    assert "no checkpoint" in refusal(train, run, {"steps": 20})
    assert contents(run) == before


def test_a_run_resumes_without_the_model_it_started_from(train, tiny_run, tmp_path):
    start = shutil.copy(tiny_run / "model.safetensors", tmp_path)
    run = train(tmp_path / "run", {"init": start, "steps": 2})
    (tmp_path / "model.safetensors").unlink()
    assert logged(train(run, {"init": start, "steps": 3}), "step") == [1, 2, 3]
