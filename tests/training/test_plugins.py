import shutil

import numpy as np
import pytest

import dist_sstal
from dist_sstal import UserError
from examples.mean_teacher import Agreement
from examples.wide_kernel import WideKernel
from tests.helpers import ROOT, TINY, deepspeed, flags, logged, tiny_videos

NAMED = {
    "model.backbone": "examples.wide_kernel:WideKernel",
    "loss.terms": "examples.mean_teacher:Agreement",
}


@pytest.fixture(scope="module")
def run(tiny_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("plugins") / "run"
    own = {"model.backbone": WideKernel, "loss.terms": [Agreement], "checkpoint_every": 8}
    dist_sstal.train(out, data=tiny_data, labeled=0.4, settings=TINY | own)
    return out


def test_a_term_is_logged_by_name_and_adds_to_the_loss(run):
    assert [loss > 0 for loss in logged(run, "agreement_loss")] == [False] * 6 + [True] * 6
    assert set(logged(run, "agreement_labeled_loss")) == {0}
    terms = ("classification", "regression", "consistency", "agreement")
    assert np.sum([logged(run, f"{t}_loss") for t in terms], 0) == pytest.approx(logged(run))


def test_a_run_resumes_only_when_its_code_is_named_again(run, train, refusal, tmp_path):
    moved = shutil.copytree(run, tmp_path / "moved")
    shutil.rmtree(moved / "checkpoints" / "step-00000012")
    assert "model.backbone" in refusal(train, moved)
    assert logged(train(moved, NAMED)) == logged(run)


def test_a_model_opens_only_when_its_code_is_named_again(run):
    with pytest.raises(UserError, match="name it again with --backbone"):
        dist_sstal.load(run)
    features = tiny_videos()[-1].features
    by_class, by_name = (
        dist_sstal.load(run, backbone=backbone)(features, all=True)
        for backbone in (WideKernel, NAMED["model.backbone"])
    )
    assert by_class == by_name != []


def test_two_ranks_give_the_same_losses(run, tiny_data, tmp_path):
    settings = TINY | NAMED | {"data": tiny_data, "labeled": 0.4, "out": tmp_path, "zero": 3}
    done = deepspeed(2, ROOT / "launch" / "train.py", *flags(settings))
    assert done.returncode == 0, done.stderr[-3000:]
    assert logged(tmp_path) == pytest.approx(logged(run), rel=1e-3)
