"""Losing contact with other ranks: the cause is told, and no rank is left waiting."""

import faulthandler
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch.distributed as dist

from dist_sstal.cluster.place import own_place
from dist_sstal.cluster.preemption import AgreedInterrupt, Stopped
from dist_sstal.errors import ReportedError, UserError, tell

GRACE = 5.0  # seconds that a rank gets to end by itself
_RESUME = "The same command resumes from the last checkpoint."
_FAILED = "dist-sstal/failed"
_store: dist.Store | None = None
_depth = 0  # of `in_contact` blocks


@contextmanager
def in_contact() -> Iterator[None]:
    """Work that needs all ranks. A failure ends the others; a broken collective is explained."""
    global _depth
    _depth += 1
    try:
        yield
    except ReportedError, Stopped, AgreedInterrupt:  # all ranks leave here together
        raise
    except BaseException as error:
        if _store:
            with suppress(dist.DistError):
                _store.set(_FAILED, "")
        if isinstance(error, dist.DistError) or "gloo/transport" in str(error):
            raise UserError(_explained(str(error))) from error
        raise
    finally:
        _depth -= 1


def watch(store: dist.Store) -> None:
    """End this process when another rank has failed, since NCCL would wait until its timeout."""
    global _store
    _store = store
    threading.Thread(target=_watch, args=[store.clone()], name="contact", daemon=True).start()


def forget_failure() -> None:
    """Begin afresh, as after an error that all ranks have caught."""
    if _store:
        _store.delete_key(_FAILED)


def leave() -> None:
    """Close the connections at exit, without waiting for ranks that may sit in a collective."""
    if not dist.is_initialized():
        return
    if dist.get_backend() != "nccl":
        dist.destroy_process_group()
        return
    faulthandler.dump_traceback_later(2 * GRACE, exit=True, file=sys.__stderr__ or 2)
    dist.distributed_c10d._abort_process_group()  # destroying it would wait for them
    faulthandler.cancel_dump_traceback_later()


def _watch(store: dist.Store) -> None:
    healthy_at = time.monotonic()
    while time.monotonic() - healthy_at < GRACE:
        time.sleep(GRACE / 5)
        with suppress(dist.DistError):  # the store has gone with the main rank
            if not (_depth and store.check([_FAILED])):
                healthy_at = time.monotonic()
    tell(f"Rank {own_place().rank} stops, because another rank has failed. {_RESUME}")
    os._exit(2)


def _explained(error: str) -> str:
    rank = own_place().rank
    if "NCCL" in error:  # its first line is only a place in torch's source
        lines = [line.strip() for line in error.partition("\nException raised")[0].splitlines()]
        return f"NCCL failed on rank {rank}: {' '.join(lines)} NCCL_DEBUG=INFO tells more."
    detail = error.partition("\n")[0].split("] ", 1)[-1].partition(". ")[0]
    return (
        f"Rank {rank} has no contact with another rank, which died, is unreachable or was silent "
        f"for runtime.timeout ({detail}). {_RESUME}"
    )
