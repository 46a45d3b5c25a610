"""Ranks that meet, fail and leave. NCCL and GPUs are make-believe, at torch's boundary."""

import os
import signal
import sys
import time
from functools import partial

import pytest
import torch
import torch.distributed as dist

from dist_sstal.cluster import contact
from dist_sstal.cluster.place import own_place
from tests.cluster.gpus import OLD_DRIVER, show_gpus
from tests.cluster.ranks import PATIENCE, Fault, finish, launch, saved_steps, send
from tests.helpers import logged

DUPLICATE = """NCCL error in: /pytorch/torch/csrc/distributed/c10d/NCCLUtils.cpp:77, invalid usage
ncclInvalidUsage: This usually reflects invalid usage of NCCL library.
Last error:
Duplicate GPU detected : rank 1 and rank 0 both on CUDA device 1000"""
SLURM = "SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1"


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ("", (0, 1, 0)),
        (SLURM, (5, 8, 1)),
        ("SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_LOCALID=0", (0, 1, 0)),  # a batch script itself
        (f"{SLURM} RANK=11 WORLD_SIZE=16 LOCAL_RANK=3", (11, 16, 3)),  # srun torchrun
        ("RANK=1 WORLD_SIZE=2", (1, 2, 1)),
        ("WORLD_SIZE=1", (0, 1, 0)),
    ],
)
def test_each_launcher_gives_a_rank_its_place(monkeypatch, variables, place):
    monkeypatch.setattr(os, "environ", dict(pair.split("=") for pair in variables.split()))
    assert own_place() == place


def with_gpus(per_rank, rank):
    del sys.modules["deepspeed"]  # which the fork server has loaded for a CPU
    show_gpus(setattr, **per_rank[rank])


@pytest.mark.parametrize(
    ("per_rank", "told"),
    [
        ([{"count": 1}, {"count": 1}], "more ranks (2) than GPUs (1)"),
        ([{"count": 1}, {"count": 0}], "Rank 1 sees no GPU"),
        ([{"count": 2}, {"count": 2, "start_error": OLD_DRIVER}], "GPU 1 cannot be used"),
    ],
)
def test_ranks_without_a_gpu_each_are_refused_once(tiny, tmp_path, per_rank, told):
    ended = launch(2, tiny | {"out": tmp_path / "run"}, prepare=partial(with_gpus, per_rank))
    assert ended.codes == [2, 2] and ended.output.count(told) == 1, ended.output
    assert "Traceback" not in ended.output and not (tmp_path / "run").exists()


def with_two_gpus(rank):
    show_gpus(setattr, count=2)


def test_a_run_says_once_what_it_trains_on(tiny, tmp_path):
    settings = tiny | {"out": tmp_path, "device": "cpu", "steps": 1, "burn_in": 1}
    ended = finish(2, settings, prepare=with_two_gpus)
    assert ended.output.count("Training on cpu, 2 ranks, in fp32.") == 1


def with_nccl_failing(rank):
    def fail(*_, **__):
        raise dist.DistBackendError(DUPLICATE)

    dist.broadcast = fail  # DeepSpeed's first collective, at which NCCL connects


def test_the_cause_of_a_failure_of_nccl_is_shown(tiny, tmp_path):
    ended = launch(2, tiny | {"out": tmp_path}, prepare=with_nccl_failing)
    assert ended.codes == [2, 2] and "Traceback" not in ended.output, ended.output
    assert "Duplicate GPU detected : rank 1 and rank 0" in ended.output


def with_a_rank_out_of_memory(rank):
    from dist_sstal.training.engines import Engines

    def update(*_):
        if rank == 1:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        time.sleep(2 * PATIENCE)  # as in NCCL's collectives, which miss that a rank has gone

    contact.GRACE, Engines.update_student = 1.0, update


def test_a_rank_that_fails_ends_one_that_sits_in_a_collective(tiny, tmp_path):
    ended = launch(2, tiny | {"out": tmp_path}, prepare=with_a_rank_out_of_memory)
    assert ended.codes == [2, 2], ended.output
    assert "out of memory" in ended.output and "another rank has failed" in ended.output


def test_leaving_nccl_aborts_instead_of_waiting(monkeypatch):
    calls = []
    monkeypatch.setattr(dist, "is_initialized", lambda: True)
    monkeypatch.setattr(dist, "get_backend", lambda: "nccl")
    monkeypatch.setattr(dist, "destroy_process_group", lambda: calls.append("wait"))
    monkeypatch.setattr(dist.distributed_c10d, "_abort_process_group", lambda: calls.append("end"))
    contact.leave()
    assert calls == ["end"]


def with_a_terminal(rank):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore Ctrl-C


def test_ctrl_c_saves_and_says_how_to_resume(tiny, undisturbed, tmp_path):
    settings = tiny | {"out": tmp_path}
    fault = Fault(0, [5], partial(send, signal.SIGINT))
    ended = launch(2, settings, fault, prepare=with_a_terminal)
    assert ended.codes == [130, 75] and saved_steps(tmp_path) == [5], ended.output
    assert "after step 5. The same command resumes" in ended.output
    finish(2, settings)
    assert logged(tmp_path) == logged(undisturbed())


def interrupt_twice(batch):
    for _ in range(2):
        signal.raise_signal(signal.SIGINT)


def test_a_second_ctrl_c_stops_at_once(tiny, tmp_path):
    fault = Fault(0, [2], interrupt_twice)
    ended = launch(2, tiny | {"out": tmp_path}, fault, prepare=with_a_terminal)
    assert ended.codes == [130, 2] and saved_steps(tmp_path) == [], ended.output
