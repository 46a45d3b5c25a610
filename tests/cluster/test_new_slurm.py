"""The batch scripts in the environment that Slurm 26.05 exports, with a stand-in for its srun.

The variables are those of `set_env_from_opts` in src/common/env.c and `set_envs` in
src/sbatch/opt.c. The refusals are those of the `_validate_*` functions in src/common/slurm_opt.c.
"""

import os
import subprocess

import pytest

from tests.helpers import ROOT

JOB = "JOB_ID=7 JOB_NUM_NODES=2 GPUS_ON_NODE=8 CPUS_ON_NODE=32"
EXPORTED = {
    "--gpus-per-node=8 --cpus-per-gpu=4": "GPUS_PER_NODE=8 CPUS_PER_GPU=4",
    "--gpus-per-node=8 --cpus-per-task=32": "GPUS_PER_NODE=8 CPUS_PER_TASK=32 TRES_PER_TASK=cpu=32",
    "--gpus=16 --ntasks-per-gpu=1": "GPUS=16 NTASKS_PER_GPU=1 NTASKS_PER_TRES=1",
    "--ntasks-per-node=8 --gpus-per-task=1": "NTASKS=16 NTASKS_PER_NODE=8 "
    "TRES_PER_TASK=gres/gpu=1 TRES_BIND=gres/gpu:per_task:1",
    "--sockets-per-node=2 --gpus-per-socket=4": "GPUS_PER_SOCKET=4",
}
REFUSED_TOGETHER = [
    ("--gres", "SLURM_GPUS_PER_NODE"),
    ("SLURM_CPUS_PER_GPU", "SLURM_CPUS_PER_TASK"),
    *(
        (per_gpu, other)
        for per_gpu in ("SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES")
        for other in ("--ntasks-per-node", "SLURM_NTASKS_PER_NODE", "SLURM_GPUS_PER_SOCKET")
    ),
]


def srun_of(script, exported, folder):
    """The flags and variables that srun gets, by name."""
    tools = {"srun": 'printf "%s\\n" "$@"; env', "scontrol": "true"}
    for name, body in tools.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    environment = dict(f"SLURM_{pair}".split("=", 1) for pair in exported.split())
    environment["PATH"] = f"{folder}:{os.defpath}"
    command = ["bash", ROOT / "slurm" / script]
    lines = subprocess.check_output(command, env=environment, text=True).splitlines()
    return dict(line.partition("=")[::2] for line in lines)


@pytest.mark.parametrize("resources", EXPORTED)
def test_training_asks_nothing_that_srun_refuses(resources, tmp_path):
    asked = srun_of("train.sbatch", f"{JOB} {EXPORTED[resources]}", tmp_path)
    assert not [pair for pair in REFUSED_TOGETHER if {*pair} <= asked.keys()]
    layout = [asked[flag] for flag in ("--ntasks", "--gres", "--cpus-per-task", "--gpu-bind")]
    assert layout == ["16", "gpu:8", "4", "none"]
    assert not {"SLURM_TRES_PER_TASK", "SLURM_TRES_BIND"} & asked.keys()  # each sees all GPUs


def test_a_part_of_an_ablation_is_one_task(tmp_path):
    array = "ARRAY_JOB_ID=7 ARRAY_TASK_ID=1 ARRAY_TASK_MIN=1 ARRAY_TASK_MAX=4"
    asked = srun_of("ablate.sbatch", f"JOB_ID=7 {array} GPUS=2 NTASKS_PER_GPU=1", tmp_path)
    assert asked["--ntasks"] == "1" and "SLURM_NTASKS_PER_GPU" not in asked
