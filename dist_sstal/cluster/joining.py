"""Joining the other ranks, however this process was launched."""

import atexit
import os
import subprocess
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device, wants_bf16
from dist_sstal.errors import UserError
from dist_sstal.memory import keep_freed_memory


def join_ranks(timeout: float, device: str = "auto") -> None:
    if dist.is_initialized():
        return
    environment = os.environ
    if "RANK" not in environment and int(environment.get("SLURM_STEP_NUM_TASKS", 1)) > 1:
        _adopt_slurm_task()
    if device == "cpu":
        environment["CUDA_VISIBLE_DEVICES"] = ""
    chosen = current_device()
    if chosen.type == "cuda":
        if chosen.index >= (gpus := torch.cuda.device_count()):
            raise UserError(
                f"There are more ranks on this machine than its {gpus} GPUs. Start fewer."
            )
        torch.cuda.set_device(chosen)
        torch.set_float32_matmul_precision("high")  # TF32
    else:
        environment.setdefault("DS_ACCELERATOR", "cpu")  # or DeepSpeed warns that it sees no GPU
        _tune_cpu()
    collectives.connect(timedelta(seconds=timeout))
    atexit.register(_leave_ranks)


def describe(precision: str) -> str:
    """One line on what the run trains on."""
    device, ranks = current_device(), collectives.world_size()
    name = f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"
    numbers = "bf16" if wants_bf16(precision, device) else "fp32"
    return f"Training on {name}, {ranks} rank{'s' * (ranks > 1)}, in {numbers}."


def _leave_ranks() -> None:
    # After a crash the others may be inside a collective, and NCCL would wait for it.
    if dist.is_initialized() and not hasattr(sys, "last_value"):
        dist.destroy_process_group()


def _adopt_slurm_task() -> None:
    environment = os.environ
    environment["RANK"] = environment["SLURM_PROCID"]
    environment["WORLD_SIZE"] = environment["SLURM_STEP_NUM_TASKS"]
    # Slurm may show a task all of the node's GPUs, or only its own.
    gpus = torch.cuda.device_count()
    environment["LOCAL_RANK"] = "0" if gpus == 1 else environment["SLURM_LOCALID"]
    if "MASTER_ADDR" not in environment:
        command = ["scontrol", "show", "hostnames", environment["SLURM_STEP_NODELIST"]]
        environment["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
    job = int(environment["SLURM_JOB_ID"]) + 1009 * int(environment["SLURM_STEP_ID"])
    environment.setdefault("MASTER_PORT", str(20000 + job % 12000))  # below the ephemeral ports


def _tune_cpu() -> None:
    if "OMP_NUM_THREADS" not in os.environ:
        neighbours = int(os.environ.get("LOCAL_SIZE", 1))
        cores = torch.get_num_threads()
        cores = min(cores, int(os.environ.get("SLURM_CPUS_ON_NODE", cores)))
        torch.set_num_threads(max(1, cores // neighbours))
    torch.set_flush_denormal(True)  # tiny gradients would take the processor's slow path
    keep_freed_memory()
