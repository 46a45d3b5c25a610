"""The one rule for files that users name as output: only what we wrote, untouched, is replaced.

Beside each such file lies a hidden one with the checksum that it had when it was written.
"""

import hashlib
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dist_sstal.errors import UserError, tell
from dist_sstal.files import drafting, write_whole

RUN_FILES = ("run.json", "result.json", "burn_in.json", "detections.json", "truth.json")


def check_output(
    path: Path, flag: str = "--out", looks_ours: Callable[[Path], bool] = lambda _: False
) -> None:
    """Refuse, before any work, a path whose content must stay.

    A file without a checksum that `looks_ours`, such as a copy, passes: `writing` keeps it.
    """
    path, fix = path.resolve() if path.is_symlink() else path, f"Choose another {flag}"
    if path.name in RUN_FILES and path.with_name("run.json").exists():
        raise UserError(f"{path} belongs to the run in that folder. {fix}.")
    if blocking := [folder for folder in path.parents if folder.is_file()]:
        raise UserError(f"{blocking[0]} is a file, not a folder. {fix}.")
    if path.is_dir():
        raise UserError(f"{path} is a folder. {fix}.")
    if _replaceable(path):
        return
    if _record(path).exists():
        raise UserError(f"{path} was edited after dist-sstal wrote it. {fix}, or move that file.")
    if not looks_ours(path):
        raise UserError(f"{path} exists, and dist-sstal did not write it. {fix}.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a place to write at. What `path` holds by then is kept under a new name, if need be."""
    with drafting(path) as draft:
        yield draft
        checksum, path = _checksum(draft), path.resolve()
        if not _replaceable(path) and _checksum(path) != checksum:
            names = (path.with_stem(f"{path.stem}-earlier-{n}") for n in itertools.count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            tell(f"{path} may have held your edits, so it is kept as {kept.name}.")
    write_whole(_record(path), checksum)


def write_output(path: Path, content: bytes) -> None:
    with writing(path) as draft:
        draft.write_bytes(content)


def _replaceable(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size or is_untouched(path)


def is_untouched(path: Path) -> bool:
    """Whether `path` still holds what was written there."""
    return _record(path).is_file() and _record(path).read_bytes() == _checksum(path)


def _record(path: Path) -> Path:
    return path.with_name(f".{path.name}.sha256")


def _checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
