"""Joining the other ranks, however this process was launched."""

import atexit
import os
import signal
import sys
from datetime import timedelta

import torch
import torch.distributed as dist

from dist_sstal.cluster import collectives, contact
from dist_sstal.cluster.device import current_device, settle_device, wants_bf16
from dist_sstal.cluster.place import own_place, publish
from dist_sstal.cluster.preemption import on_interrupt
from dist_sstal.errors import UserError
from dist_sstal.memory import keep_freed_memory


def join_ranks(timeout: float, device: str = "auto") -> None:
    """Settle on `device` and meet the ranks that the launcher names. Later calls only check."""
    if dist.is_initialized():
        contact.forget_failure()
        with collectives.together():
            _take_device(device)
        return
    place = own_place()
    if place.ranks == 1:  # there is nobody to meet at a port
        backend = "nccl" if _take_device(device).type == "cuda" else "gloo"
        dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1)
    else:
        publish(place)
        # Python's own handler of Ctrl-C would not run until a missing rank's time is up.
        with on_interrupt(signal.SIG_DFL), contact.in_contact():
            _meet(device, timedelta(seconds=timeout))
    atexit.register(contact.leave)
    if current_device().type == "cpu":
        _tune_cpu()


def describe(precision: str) -> str:
    """One line on what the run trains on."""
    device, ranks = current_device(), collectives.world_size()
    name = f"cuda ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else "cpu"
    numbers = "bf16" if wants_bf16(precision, device) else "fp32"
    return f"Training on {name}, {ranks} rank{'s' * (ranks > 1)}, in {numbers}."


def _meet(asked: str, timeout: timedelta) -> None:
    """Meet on the hosts first, so that one rank's bad GPU stops all of them with its message."""
    store, rank, ranks = next(dist.rendezvous("env://", timeout=timeout))

    def connect(backend: str) -> None:
        own = dist.PrefixStore(f"dist-sstal/{backend}", store)
        dist.init_process_group(backend, store=own, rank=rank, world_size=ranks, timeout=timeout)

    contact.watch(store)
    contact.forget_failure()  # torchrun keeps its store when it restarts the ranks
    connect("gloo")
    with collectives.together():
        device = _take_device(asked)
    gpu = str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None
    gpus = collectives.all_gather_objects(gpu)
    with collectives.together():
        _check_one_gpu_each(gpus)
    if gpu:
        dist.destroy_process_group()
        connect("nccl")
        collectives.add_host_group(timeout)


def _check_one_gpu_each(gpus: list[str | None]) -> None:
    if not any(gpus):
        return
    if None in gpus:
        raise UserError(
            f"Rank {gpus.index(None)} sees no GPU, though other ranks do. "
            "Give every node its GPUs, or give --device cpu."
        )
    if len(set(gpus)) < len(gpus):
        raise UserError(
            f"There are more ranks ({len(gpus)}) than GPUs ({len(set(gpus))}). "
            "Start one rank for each GPU, or give --device cpu."
        )


def _take_device(asked: str) -> torch.device:
    """Settle on the device, and make torch and DeepSpeed follow."""
    device = settle_device(asked)
    os.environ["DS_ACCELERATOR"] = device.type
    # DeepSpeed sets this to 1, after which torch takes a GPU with an old driver for a usable one.
    os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "0"
    if device.type == "cuda":
        torch.cuda.set_device(device)
        os.environ["LOCAL_RANK"] = str(device.index)  # DeepSpeed's choice of GPU
    else:
        os.environ.setdefault("LOCAL_RANK", "0")
    deepspeed = sys.modules.get("deepspeed")  # importing it makes it choose
    if deepspeed and (taken := deepspeed.get_accelerator().device_name()) != device.type:
        raise UserError(
            f"DeepSpeed was imported earlier and took the device {taken}. "
            f"To train on {device.type}, start Python with DS_ACCELERATOR={device.type}."
        )
    return device


def _tune_cpu() -> None:
    torch.set_flush_denormal(True)  # tiny gradients would take the processor's slow path
    keep_freed_memory()
