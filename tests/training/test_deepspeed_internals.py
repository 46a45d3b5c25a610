"""Each use of DeepSpeed's undocumented names still has its effect."""

from unittest import mock

import pytest
import torch

from dist_sstal.cluster.device import current_device
from dist_sstal.cluster.joining import join_ranks
from dist_sstal.config import Config


@pytest.fixture
def internals():
    join_ranks(60)  # before DeepSpeed is imported
    from dist_sstal.training import deepspeed_internals

    return deepspeed_internals


def stepped(stage, prepare=lambda engine: None):
    """An engine around one layer, after a step on gradients that are all 1."""
    import deepspeed

    from dist_sstal.training import deepspeed_internals
    from dist_sstal.training.deepspeed_config import deepspeed_config

    deepspeed_internals.skip_compiled_operators()
    layer = torch.nn.Linear(3, 2).to(current_device())
    optimizer = torch.optim.AdamW([{"params": [part]} for part in layer.parameters()])
    settings = deepspeed_config(Config.of({"optimizer.clip": 100}), stage)
    engine = deepspeed.initialize(model=layer, optimizer=optimizer, config=settings)[0]
    prepare(engine)
    engine.backward(engine(torch.ones(1, 3, device=engine.device)).sum())
    engine.step()
    return engine


def test_no_operator_is_built(internals, monkeypatch):
    from deepspeed.comm.torch import build_shm_op
    from deepspeed.ops.op_builder.builder import OpBuilder

    monkeypatch.setattr(OpBuilder, "load", lambda *_: pytest.fail("It would run a compiler."))
    internals.skip_compiled_operators()
    assert build_shm_op() is None


def test_deepspeed_uses_our_process_group(internals):
    from deepspeed.utils import groups

    stepped(0)
    internals.use_our_process_group()
    assert groups._get_data_parallel_group() is torch.distributed.group.WORLD


@pytest.mark.parametrize("skipped", [False, True])
def test_a_lone_rank_sums_no_gradients(internals, skipped):
    with mock.patch("deepspeed.DeepSpeedEngine.buffered_allreduce_fallback") as summing:
        stepped(0, internals.skip_gradient_sum if skipped else lambda engine: None)
    assert summing.called != skipped


def test_changing_the_held_piece_changes_the_weights(internals):
    import deepspeed

    weight = stepped(3).module.weight
    internals.held_piece(weight).data.fill_(7)
    with deepspeed.zero.GatheredParameters([weight]):
        assert weight.tolist() == [[7] * 3] * 2


@pytest.mark.parametrize("stage", [1, 2])
def test_the_state_of_every_parameter_group_can_be_read(internals, stage):
    from deepspeed.utils import safe_get_full_optimizer_state

    engine = stepped(stage)
    internals.link_optimizer_state(engine)
    moment = safe_get_full_optimizer_state(engine.module.bias, "exp_avg")
    assert moment.tolist() == pytest.approx([0.1, 0.1])
