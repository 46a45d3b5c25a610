"""Being told to stop. This module imports nothing slow, so that it can listen from the start."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Lock

EXIT_STOPPED = 75  # EX_TEMPFAIL: run the same command again


class Stopped(Exception):
    """The run saved a checkpoint and stopped before its last step."""


@contextmanager
def listening() -> Iterator[Event]:
    """Yield a flag that USR1 and SIGTERM set. The ranks agree on it between steps."""
    warned, first = Event(), Lock()

    def warn(*_: object) -> None:
        if first.acquire(blocking=False):  # a second signal inside `set` would deadlock
            warned.set()

    numbers = (signal.SIGUSR1, signal.SIGTERM)
    before = [signal.signal(number, warn) for number in numbers]
    try:
        yield warned
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
