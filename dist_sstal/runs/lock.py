"""Holding a folder against other jobs.

The lock is the system's, so it goes when its holder dies. A marker file would outlive a killed job
and shut out its successor on another node.
"""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from dist_sstal.errors import UserError, tell

REQUEUED_PATIENCE = 300  # seconds; a file server keeps a dead node's locks for a while


@contextmanager
def holding(lock: Path) -> Iterator[None]:
    patience = REQUEUED_PATIENCE if int(os.environ.get("SLURM_RESTART_COUNT", 0)) else 0
    deadline = time.monotonic() + patience
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("ab") as file:
        while _is_taken(file):
            if time.monotonic() >= deadline:
                raise UserError(
                    f"Another job is writing to {lock.parent}. "
                    "Wait for it, or choose another --out."
                )
            time.sleep(1)
        yield


def _is_taken(file: BinaryIO) -> bool:
    """Take the lock unless another holds it."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except OSError as error:
        tell(f"{file.name} cannot be locked ({error.strerror}), so nothing keeps other jobs out.")
    return False
