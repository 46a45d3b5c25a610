"""SIGKILL at any moment costs time and nothing else."""

import itertools
import random
import shutil
import signal
from functools import partial

import pytest

from tests.cluster.ranks import Fault, finish, kill_after, kill_in_save, launch, saved_steps, send
from tests.helpers import logged

long = partial(pytest.param, marks=pytest.mark.long)


@pytest.mark.parametrize(("zero", "kills"), [(0, 4), (2, 1), long(0, 20), long(2, 20)])
def test_a_run_killed_at_random_ends_bit_for_bit_the_same(tiny, undisturbed, tmp_path, zero, kills):
    chance, recipe = random.Random(zero), {"zero": zero, "steps": 4 * kills + 8}
    settings = tiny | recipe | {"out": tmp_path, "checkpoint_every": 2}
    times = []
    for kill in range(kills):
        step = max(saved_steps(tmp_path), default=2) + chance.randint(1, 4)
        if in_save := kill % 4 == 1:
            fault = Fault(0, [step], partial(kill_in_save, "fsync"))  # writing the new checkpoint
        elif in_save := kill % 4 == 3:
            fault = Fault(0, [step], partial(kill_in_save, "rmdir"))  # deleting the oldest
        else:
            fault = Fault(chance.randrange(2), [step], partial(kill_after, chance.uniform(0, 0.05)))
        ended = launch(2, settings, fault)
        assert ended.codes[fault.rank] == -signal.SIGKILL, ended.output
        assert not in_save or list(tmp_path.glob("checkpoints/.*.partial"))
        assert all(len(list(path.iterdir())) == 3 for path in tmp_path.glob("checkpoints/step-*"))
        times.append(logged(tmp_path, "seconds")[: saved_steps(tmp_path)[-1]])
    finish(2, settings)
    # A run that started again would have the same losses, but other times.
    assert all(logged(tmp_path, "seconds")[: len(saved)] == saved for saved in times)
    whole = undisturbed(**recipe)
    assert logged(tmp_path) == logged(whole)
    assert len({(run / "model.safetensors").read_bytes() for run in (tmp_path, whole)}) == 1
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("zero", "before", "after"),
    [(2, 2, {1})]
    + [long(zero, n, {1, 2, 4} - {n}) for zero, n in itertools.product((0, 2), (1, 2, 4))],
)
def test_a_killed_run_goes_on_with_other_ranks(tiny, tmp_path, zero, before, after):
    killed = tmp_path / "killed"
    settings = tiny | {"zero": zero, "steps": 8 + 15, "checkpoint_every": 8}
    launch(before, settings | {"out": killed}, Fault(0, [10], partial(send, signal.SIGKILL)))
    assert saved_steps(killed) == [8]
    losses = {}
    for ranks in (before, *after):
        run = shutil.copytree(killed, tmp_path / str(ranks))
        finish(ranks, settings | {"out": run})
        losses[ranks] = logged(run)
        assert losses[ranks] == pytest.approx(losses[before], abs=1e-3, rel=0)
