"""The folder that `pack` writes. It holds the old data or the new, whenever `pack` is killed.

New shards and tables take unused names, and count only once the manifest, written last, lists
them. Until then a receipt for each finished shard lets the same command go on from there.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import safetensors.numpy
from filelock import FileLock, Timeout

from dist_sstal.errors import UserError
from dist_sstal.store.contents import shard_name
from dist_sstal.store.manifest import MANIFEST, TABLE_NAME, Index
from dist_sstal.store.reader import PackedData, is_packed, read_manifest

WORK = ".packing"
WORTH_KEEPING = 1 << 30  # bytes of shards that outlast a refusal, for when its cause is mended
_OURS = re.compile(rf"shard-\d{{6}}\.tar|{TABLE_NAME}")


class PackFolder:
    def __init__(self, path: Path) -> None:
        self.path, self._work = path, path / WORK
        self.old: PackedData | None = None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only writer. A kill, an interrupt or a full disk leaves the work to resume."""
        existed = self.path.exists()
        if is_packed(self.path):
            read_manifest(self.path)  # a damaged or newer one is refused here
        elif existed and not self._work.is_dir() and (self.path.is_file() or self._files()):
            raise UserError(f"{self.path} exists and is not an empty folder. Choose another --out.")
        self._work.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self._work / "lock").acquire(timeout=0)
        except Timeout:
            raise UserError(f"Another pack is writing {self.path}. Wait for it to end.") from None
        with lock:
            try:
                self.old = PackedData(self.path) if is_packed(self.path) else None
                yield
            except UserError:
                if sum(path.stat().st_size for path in self._unlisted()) < WORTH_KEEPING:
                    self._tidy()
                    if not existed and not self._files():
                        self.path.rmdir()
                raise
            self._tidy()

    def shard(self, number: int, inputs: str, write: Callable[[BinaryIO], Index]) -> Index:
        """Write a shard, unless an earlier attempt made it from inputs with the same digest."""
        path, receipt = self.path / shard_name(number), self._work / f"{number}.receipt"
        if path.exists() and receipt.exists():
            before, _, index = receipt.read_bytes().partition(b"\n")
            if before == f"{inputs} {path.stat().st_size}".encode():
                return Index(**safetensors.numpy.load(index))
        receipt.unlink(missing_ok=True)
        with _durably(path) as file:
            part = write(file)
        heading = f"{inputs} {path.stat().st_size}\n".encode()
        self._put(receipt, heading + safetensors.numpy.save(vars(part)))
        return part

    def publish(self, manifest: bytes, tables: dict[str, bytes]) -> None:
        for name, content in (tables | {MANIFEST: manifest}).items():
            self._put(self.path / name, content)

    def _put(self, path: Path, content: bytes) -> None:
        draft = self._work / f"{path.name}.partial"
        with _durably(draft) as file:
            file.write(content)
        draft.replace(path)

    def _files(self) -> list[Path]:
        return list(self.path.iterdir())

    def _unlisted(self) -> list[Path]:
        listed = set()
        if is_packed(self.path):
            manifest, _ = read_manifest(self.path)
            listed = {*manifest.checksums, *(shard.name for shard in manifest.shards)}
        return [p for p in self._files() if _OURS.fullmatch(p.name) and p.name not in listed]

    def _tidy(self) -> None:
        for path in self._unlisted():
            path.unlink()
        shutil.rmtree(self._work, ignore_errors=True)  # NFS holds on to the open lock


@contextmanager
def _durably(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb", buffering=1 << 20) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
