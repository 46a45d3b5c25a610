"""Being told to stop. This module imports nothing slow, so that it can listen from the start."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from dist_sstal.cluster.place import own_place

type Handler = Callable[..., None] | signal.Handlers

EXIT_STOPPED = 75  # EX_TEMPFAIL: run the same command again
_SAVING = b"\ndist-sstal: Saving after this step. A second Ctrl-C stops at once.\n"


class Stopped(Exception):
    """The run saved a checkpoint and stopped before its last step."""


class AgreedInterrupt(KeyboardInterrupt):
    """A Ctrl-C that was put off until all ranks had saved."""


@contextmanager
def listening() -> Iterator[threading.Event]:
    """Yield a flag that USR1 and SIGTERM set. The ranks agree on it between steps."""
    warned = _Warning()
    with _handling(signal.SIGUSR1, warned), _handling(signal.SIGTERM, warned):
        yield warned


@contextmanager
def saving_on_interrupt(warned: threading.Event) -> Iterator[None]:
    """Around the steps: Ctrl-C sets `warned`, and is raised once the block has saved."""
    interrupted, speaks = False, own_place().rank == 0

    def put_off(*_: object) -> None:
        nonlocal interrupted
        signal.signal(signal.SIGINT, signal.default_int_handler)  # for the second
        interrupted = True
        warned.set()
        if speaks:
            os.write(2, _SAVING)  # `print` may be the very call that was interrupted

    try:
        with on_interrupt(put_off):
            yield
    except Stopped:
        if interrupted:
            raise AgreedInterrupt from None
        raise


def on_interrupt(handler: Handler) -> AbstractContextManager[None]:
    """Handle Ctrl-C for a while, unless the calling program handles or ignores it."""
    is_free = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return _handling(signal.SIGINT, handler) if is_free else nullcontext()


class _Warning(threading.Event):
    """A flag that is its own signal handler."""

    def __init__(self) -> None:
        super().__init__()
        self._first = threading.Lock()

    def set(self) -> None:
        if self._first.acquire(blocking=False):  # a second signal inside `set` would deadlock
            super().set()

    def __call__(self, *_: object) -> None:
        self.set()


@contextmanager
def _handling(number: signal.Signals, handler: Handler) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    before = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, before)
