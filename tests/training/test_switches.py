"""Each switch alone must change what it is meant to, and nothing before it."""

import functools
import itertools

import pytest

from dist_sstal.training.schedule import rates_at
from tests.helpers import prepared, trainer_of

BASE = {
    "labeled": "0.4",
    "burn_in": 2,
    "npl.scenes": True,
    "model.backbone": "transformer",
}
BASE |= {"npl.quota": 3}  # or a quarter of the quota would be under one label


@pytest.fixture(scope="module")
def losses(tiny_data):
    @functools.cache
    def losses(*changes):
        survey, config = prepared(tiny_data, BASE | dict(changes))
        trainer = trainer_of(survey, config)
        return [
            trainer.step(loaded.batch, rates_at(loaded.step, config)).losses.sum().item()
            for loaded in itertools.islice(trainer.loader.batches(1), 6)
        ]

    return losses


@pytest.mark.parametrize(
    "switch",
    {
        **{f"augment.{key}": 0.3 for key in ("vba", "flip", "mask", "crossover", "offset")},
        **{f"augment.{key}": 0 for key in ("warp", "shift", "drop", "gain", "echo", "spared")},
        "augment.crop": 0.01,
        "loss.label_smoothing": 0.1,
        "loss.center_radius": 0.6,
        "loss.regression_weight": 2,
        "model.drop_path": 0.5,
        "model.centering": 32,
        "model.finest_level": 1,
        "model.head": "shared",
        "model.standardize": False,
        "optimizer.weight_decay": 5,
        "optimizer.clip": 1e-7,
        "precision": "bf16",
    }.items(),
    ids=str,
)
def test_a_switch_of_the_student_changes_the_burn_in(losses, switch):
    assert losses(switch)[:2] != losses()[:2]


@pytest.mark.parametrize(
    "switch",
    [
        *{f"npl.{key}": False for key in ("rank", "soft", "scenes")}.items(),
        *{f"npl.{key}": 0 for key in ("consistency", "regression", "weight")}.items(),
        *[("npl.filter", "top_k"), ("npl.filter", "threshold"), ("npl.reweight", True)],
        *[("npl.quota", 0.3), ("npl.floor", 0.5), ("npl.bank_steps", 1), ("npl.speeds", "1,0.8")],
        ("batch.unlabeled", 2),
    ],
    ids=str,
)
def test_a_switch_of_the_teacher_changes_only_what_follows_the_burn_in(losses, switch):
    assert losses(switch)[:2] == losses()[:2]
    assert losses(switch)[2:] != losses()[2:]


def test_a_shared_head_also_learns_which_actions_each_point_lies_in(losses):
    shared = ("model.head", "shared")
    assert losses(shared, ("loss.inside_weight", 0.3))[0] > losses(shared)[0]


def test_dense_teaching_changes_only_what_follows_the_burn_in(losses):
    on, off = (losses(("model.head", "shared"), ("npl.dense", n)) for n in (True, False))
    assert on[:2] == off[:2] and on[2:] != off[2:]


def test_balancing_changes_the_loss_once_enough_rows_have_shown_two_classes(losses):
    on, off = (losses(("batch.unlabeled", 24), ("npl.balance", n)) for n in (True, False))
    assert on[:2] == off[:2] and on[2:] != off[2:]


def test_levelling_rows_changes_the_loss_where_most_rows_hold_a_class(losses):
    on, off = (losses(("batch.row_length", 384), ("npl.balance_rows", n)) for n in (True, False))
    assert on[:2] == off[:2] and on[2:] != off[2:]


def test_recomputing_changes_no_loss(losses):
    assert losses(("runtime.recompute", True)) == losses()
