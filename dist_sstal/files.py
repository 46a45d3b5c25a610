"""Writing files and folders so that they are complete or absent."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dist_sstal.errors import UserError

DRAFT_SUFFIX = ".partial"


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write a file or folder at, and rename it into place."""
    target = target.resolve()
    draft = _beside(target)
    try:
        with needing_room(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            for file in draft.iterdir() if draft.is_dir() else [draft]:
                _flush(file)
            draft.replace(target)
    finally:
        if draft.exists():
            remove(draft)


@contextmanager
def needing_room(path: Path) -> Iterator[None]:
    """Name the file when the disk is full, which the system's own error does not."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise UserError(
            f"Cannot write {path}: {os.strerror(error.errno)}. Make room, and run this again."
        ) from error


def write_whole(target: Path, content: bytes) -> None:
    with drafting(target) as draft:
        draft.write_bytes(content)


def retire(path: Path) -> None:
    """Remove a folder so that no half of it is ever seen under its name."""
    if path.exists():
        remove(path.replace(_beside(path)))


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{DRAFT_SUFFIX}")


def _flush(file: Path) -> None:
    with file.open("rb") as written:
        os.fsync(written.fileno())
