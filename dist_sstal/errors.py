"""Mistakes that the user can mend."""

import difflib
import sys
from collections.abc import Iterable, Sequence


class UserError(Exception):
    """Bad input. The message names the cause and the fix; the command line exits 2 with it."""


class ReportedError(UserError):
    """A mistake that the main rank has already printed for all ranks."""


class PartlyDoneError(UserError):
    """Some of the inputs were bad. `result` is what the command returns for the others."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result


def tell(message: str) -> None:
    print(f"dist-sstal: {message}", file=sys.stderr, flush=True)


def did_you_mean(name: str, known: Iterable[str], prefix: str = "") -> str:
    """A sentence offering the known name nearest to `name`."""
    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0)
    return f"Did you mean {prefix}{nearest[0]}?" if nearest else ""


def some_of(names: Sequence[str], limit: int = 5) -> str:
    """The first few names, and how many follow."""
    listed = ", ".join(names[:limit])
    return listed if len(names) <= limit else f"{listed} and {len(names) - limit:,} more"
