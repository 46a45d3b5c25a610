"""Training on CPU ranks while something goes wrong.

The ranks fork from a server that has done the slow imports, so a launch costs under a second.
"""

import multiprocessing.forkserver
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Container
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from dist_sstal.cli import main
from tests.helpers import flags, free_port

PATIENCE = 600  # seconds
_PRELOADED = ["dist_sstal.training.whole_run", "dist_sstal.training.loop", "torch._dynamo"]


@dataclass(frozen=True)
class Fault:
    """`strike(batch)` is called on one rank before each of the steps."""

    rank: int
    steps: Container[int]
    strike: Callable


@dataclass(frozen=True)
class Ended:
    codes: list[int]
    output: str


def launch(ranks, settings, fault=None, environment=(), per_rank=(), prepare=None):
    """Train, with no launcher to end the others when one rank dies. Each calls `prepare(rank)`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    with mock.patch.dict(os.environ, DS_ACCELERATOR="cpu", CUDA_VISIBLE_DEVICES=""):
        multiprocessing.forkserver.ensure_running()
    shared = {"WORLD_SIZE": ranks, "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
    shared |= {"WANDB_MODE": "disabled"} | dict(environment)
    with tempfile.NamedTemporaryFile("r") as log:
        processes = []
        for rank in range(ranks):
            words = flags(settings | dict(per_rank).get(rank, {}))
            own = shared | {"RANK": rank, "LOCAL_RANK": rank}
            struck = fault if fault and fault.rank == rank else None
            arguments = (words, own, struck, log.name, prepare)
            processes.append(context.Process(target=_rank, args=arguments))
            processes[-1].start()
        try:
            wait_for(lambda: all(process.exitcode is not None for process in processes))
        finally:
            for process in processes:
                process.kill()
        return Ended([process.exitcode for process in processes], log.read())


def finish(*arguments, **options):
    ended = launch(*arguments, **options)
    assert not any(ended.codes), ended.output
    return ended


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It hangs."
        time.sleep(0.1)


def saved_steps(run):
    return sorted(int(path.name[5:]) for path in run.glob("checkpoints/step-*"))


def poison(batch):
    batch.features[0] = float("nan")


def send(number, batch=None):
    os.kill(os.getpid(), number)


def kill_after(seconds, batch):
    threading.Timer(seconds, send, [signal.SIGKILL]).start()


def kill_in_save(call, batch):
    """Die at the next such system call, which only a save makes."""
    setattr(os, call, lambda *_, **__: send(signal.SIGKILL))


def _rank(words, environment, fault, log, prepare):
    from dist_sstal.streams.loader import Loader

    os.environ.pop("WANDB_SERVICE", None)  # that of pytest's own runs
    os.environ.update({name: str(value) for name, value in environment.items()})
    with Path(log).open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    undisturbed = Loader.batches

    def batches(loader, first_step):
        for loaded in undisturbed(loader, first_step):
            if fault and loaded.step in fault.steps:
                fault.strike(loaded.batch)
            yield loaded

    Loader.batches = batches
    if prepare:
        prepare(environment["RANK"])
    main(["train", *words])
