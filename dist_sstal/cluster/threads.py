"""How many threads a rank computes with on a CPU."""

import functools
import os

import torch

LIGHT_STEP = 1 << 26  # multiplications in one of a step's widest layers
MOST_FOR_A_LIGHT_STEP = 4


def choose_threads(multiplications: int) -> None:
    """A light step's operations are so short that its threads mostly wait for one another.

    One of them sharing its core, with the loader or another program, then slows all several times.
    """
    if "OMP_NUM_THREADS" not in os.environ:
        cores = _own_cores()
        light = min(cores // 2, MOST_FOR_A_LIGHT_STEP)
        torch.set_num_threads(max(1, light if multiplications < LIGHT_STEP else cores))


@functools.cache
def _own_cores() -> int:
    cores = torch.get_num_threads()
    cores = min(cores, int(os.environ.get("SLURM_CPUS_ON_NODE", cores)))
    return cores // int(os.environ.get("LOCAL_SIZE", 1))
