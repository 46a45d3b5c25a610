"""A bounded folder of downloaded pieces, shared by all threads and ranks of a node."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from io import BufferedReader
from pathlib import Path

from filelock import FileLock

from dist_sstal.errors import UserError

PLACE, SIZE = "DIST_SSTAL_CACHE", "DIST_SSTAL_CACHE_GB"
DEFAULT_BYTES = 10e9


class Cache:
    def __init__(self) -> None:
        self.folder = _folder()
        self.limit = _limit(self.folder)

    def open(self, key: str, download: Callable[[], bytes]) -> BufferedReader:
        """The piece, downloaded by whoever asks first. Once open, it outlives its eviction."""
        path = self._path(key)
        with suppress(FileNotFoundError):
            return path.open("rb")
        with self._lock(key[:2]):  # keys share locks, so that lock files stay few
            with suppress(FileNotFoundError):
                return path.open("rb")
            content = download()
            with self._lock("folder"):
                self._make_room(len(content))
                draft = self.folder / "piece.partial"
                draft.write_bytes(content)
                return draft.replace(path).open("rb")

    def forget(self, key: str) -> None:
        with self._lock("folder"):
            self._path(key).unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        pieces = {path: path.stat() for path in self.folder.glob("*.piece")}
        for path in sorted(pieces, key=lambda path: pieces[path].st_mtime_ns, reverse=True):
            size += pieces[path].st_size
            if size > self.limit:
                path.unlink()

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.piece"

    def _lock(self, name: str) -> FileLock:
        return FileLock(self.folder / f"piece-{name}.lock")


def _folder() -> Path:
    # Not the home folder, which clusters share between nodes and hold to a quota.
    default = Path(tempfile.gettempdir()) / f"dist-sstal-cache-{os.getuid()}"
    folder = Path(os.environ.get(PLACE) or default).expanduser()
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot make the cache {folder}: {error}. Set {PLACE}.") from error
    if folder == default and folder.lstat().st_uid != os.getuid():
        raise UserError(f"The cache {folder} belongs to another user. Set {PLACE}.")
    return folder


def _limit(folder: Path) -> float:
    if not (text := os.environ.get(SIZE)):
        return min(DEFAULT_BYTES, shutil.disk_usage(folder).total / 4)
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text) * 1e9
    raise UserError(f"{SIZE} is {text}. Give a positive number of gigabytes, such as 50.")
