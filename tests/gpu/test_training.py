import json
import shutil

import pytest
import torch

from dist_sstal.cluster.joining import join_ranks
from dist_sstal.model.model_file import load_model
from dist_sstal.training.gpu_replay import runner
from dist_sstal.training.schedule import rates_at
from tests.helpers import loader_of, logged, prepared, trainer_of

pytestmark = pytest.mark.gpu
EAGER = {"runtime.cuda_graph": False}
EVERY_AUGMENTATION = {f"augment.{name}": 0.2 for name in ("vba", "flip", "mask", "crossover")}


@pytest.mark.parametrize("settings", [{}, {"runtime.accumulate": 2, **EVERY_AUGMENTATION}])
def test_a_replayed_graph_gives_the_eager_losses(train, tmp_path, settings):
    replayed = train(tmp_path / "replayed", settings)
    eager = train(tmp_path / "eager", settings | EAGER)
    assert logged(replayed) == pytest.approx(logged(eager), rel=1e-3)
    assert min(logged(replayed, "pseudo_labels")[6:]) > 0
    teachers = [load_model(run)[1].state_dict() for run in (replayed, eager)]
    torch.testing.assert_close(*teachers, atol=5e-3, rtol=0)


@pytest.mark.parametrize("zero", [1, 2, 3])
def test_every_zero_stage_continues_a_checkpoint_alike(train, tiny_run, tmp_path, zero):
    whole, sharded = (shutil.copytree(tiny_run, tmp_path / name) for name in ("whole", "sharded"))
    train(whole, {"steps": 17})
    train(sharded, {"steps": 17, "zero": zero})
    assert logged(sharded) == pytest.approx(logged(whole), rel=5e-3)


def test_the_step_never_waits_for_the_device(tiny_data):

    join_ranks(60)
    survey, config = prepared(tiny_data, {"labeled": "0.4", "burn_in": 0, **EAGER})
    trainer = trainer_of(survey, config)

    def watched(batch, rates):
        torch.cuda.set_sync_debug_mode("error" if loaded.step > 1 else "default")
        try:
            return trainer.step(batch, rates)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    run = runner(watched, config)
    for loaded in loader_of(survey, config).batches(1):
        outcome = run(loaded.batch, rates_at(loaded.step, config))
    assert outcome.losses.isfinite().all()


@pytest.mark.parametrize("backbone", ["transformer", "cnn"])
def test_bf16_learns_the_built_in_set(tmp_path, backbone):
    from dist_sstal.cli import main

    main(["train", "--out", str(tmp_path), "--steps", "400", "--model.backbone", backbone])
    assert json.loads((tmp_path / "result.json").read_text())["average_mAP"] > 50
