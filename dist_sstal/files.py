"""Writing files and folders so that they are complete or absent."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_SUFFIX = ".partial"


@contextmanager
def drafting(target: Path) -> Iterator[Path]:
    """Yield a path beside `target` to write a file or folder at, and rename it into place."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}{DRAFT_SUFFIX}")
    try:
        yield draft
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("rb") as written:
                os.fsync(written.fileno())
        draft.replace(target)
    finally:
        remove(draft)


def write_whole(target: Path, content: bytes) -> None:
    with drafting(target) as draft:
        draft.write_bytes(content)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
