"""This process's place among the ranks, as its launcher's variables give it. It needs no torch."""

import os
import subprocess
from typing import NamedTuple

from dist_sstal.errors import UserError

_LAUNCHER = ("RANK", "WORLD_SIZE", "LOCAL_RANK")  # deepspeed's and torchrun's
# Not SLURM_NTASKS: it is also set in a batch script's one process, which must do all the work.
_SLURM = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")


class Place(NamedTuple):
    rank: int = 0
    ranks: int = 1
    local_rank: int = 0  # among the ranks of this machine


def own_place() -> Place:
    names = _LAUNCHER if "WORLD_SIZE" in os.environ else _SLURM
    rank, ranks, local = (os.environ.get(name, "") for name in names)
    if ranks in ("", "1"):
        return Place()
    if not (rank.isdecimal() and ranks.isdecimal() and int(rank) < int(ranks)):
        raise UserError(f"{names[0]}={rank} with {names[1]}={ranks}: count ranks from 0.")
    return Place(int(rank), int(ranks), int(local if local.isdecimal() else rank))


def publish(place: Place) -> None:
    """Set the variables that torch and DeepSpeed read, which Slurm names differently or lacks."""
    environment = os.environ
    if "WORLD_SIZE" not in environment:
        if "MASTER_ADDR" not in environment:
            command = ["scontrol", "show", "hostnames", environment["SLURM_STEP_NODELIST"]]
            environment["MASTER_ADDR"] = subprocess.check_output(command, text=True).split()[0]
        job = int(environment["SLURM_JOB_ID"]) + 1009 * int(environment["SLURM_STEP_ID"])
        environment.setdefault("MASTER_PORT", str(20000 + job % 12000))  # below ephemeral ports
    if missing := [name for name in ("MASTER_ADDR", "MASTER_PORT") if name not in environment]:
        raise UserError(
            f"WORLD_SIZE is {place.ranks}, but {missing[0]} is not set. "
            "Start the ranks with deepspeed, torchrun or srun, or unset WORLD_SIZE."
        )
    environment.update(zip(_LAUNCHER, map(str, place), strict=True))
