"""Holding a folder against other jobs.

The lock is the system's, so it goes when its holder dies. A marker file would outlive a killed job
and shut out its successor on another node.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock

from dist_sstal.errors import UserError, tell

REQUEUED_PATIENCE = 300  # seconds; a file server keeps a dead node's locks for a while


@contextmanager
def holding(lock: Path) -> Iterator[None]:
    patience = REQUEUED_PATIENCE if int(os.environ.get("SLURM_RESTART_COUNT", 0)) else 0
    lock.parent.mkdir(parents=True, exist_ok=True)
    lock.open("ab").close()  # a folder that cannot be written is an error, not a missing lock
    with ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(lock, patience, fallback_to_soft=False))
        except filelock.Timeout:
            raise UserError(
                f"Another job is writing to {lock.parent}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            tell(f"{lock} cannot be locked ({error.strerror}), so nothing keeps other jobs out.")
        yield
