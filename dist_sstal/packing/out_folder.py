"""The folder that `pack` writes. It holds the old data or the new, whenever `pack` is killed.

New shards and tables take unused names, and count only once the manifest, written last, lists
them. Until then a receipt for each finished shard lets the same command go on from there.
"""

import os
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import orjson
import safetensors.numpy
from filelock import FileLock, Timeout

from dist_sstal.errors import UserError
from dist_sstal.packing.users_shards import UserShard
from dist_sstal.store.contents import Contents, shard_name
from dist_sstal.store.manifest import MANIFEST, TABLE_NAME, Elsewhere, Index, Manifest, Shard
from dist_sstal.store.reader import PackedData, is_packed, read_manifest
from dist_sstal.store.remote import Place

WORK = ".packing"
WORTH_KEEPING = 1 << 30  # bytes of shards that outlast a refusal, for when its cause is mended
_OURS = re.compile(rf"shard-\d{{6}}\.tar|{TABLE_NAME}")


@dataclass(frozen=True)
class Part:
    """One shard's share of the data."""

    index: Index
    remarks: Counter[str]
    elsewhere: Shard | None = None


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

    def shard(
        self, number: int, inputs: str, make: Callable[[], Part], theirs: UserShard | None
    ) -> Part:
        """Make a shard, unless an earlier attempt made it from inputs with the same digest."""
        path, receipt = self.path / shard_name(number), self._work / f"{number}.receipt"

        def heading() -> bytes:
            return f"{inputs} {path.exists() and path.stat().st_size}\n".encode()

        if receipt.exists() and (before := receipt.read_bytes()).startswith(heading()):
            _, remarks, index = before.split(b"\n", 2)
            part = Part(Index(**safetensors.numpy.load(index)), Counter(orjson.loads(remarks)))
        else:
            receipt.unlink(missing_ok=True)
            path.unlink(missing_ok=True)
            part = make()
            remarks = orjson.dumps(part.remarks, option=orjson.OPT_APPEND_NEWLINE)
            self._put(receipt, heading() + remarks + safetensors.numpy.save(vars(part.index)))
        if theirs is None or path.exists():
            return part
        place = self._pointing_to(theirs.place)
        listed = Shard(
            name=path.name, size=theirs.size, videos=len(part.index.rows), elsewhere=place
        )
        return replace(part, elsewhere=listed)

    def writing(self, number: int) -> AbstractContextManager[BinaryIO]:
        return _durably(self.path / shard_name(number))

    def publish(self, contents: Contents, before: Manifest, parts: list[Part]) -> None:
        elsewhere = {int(part.index.shard[0]): part.elsewhere for part in parts if part.elsewhere}
        manifest, tables = contents.files(self.path, before, elsewhere)
        for name, content in (tables | {MANIFEST: manifest}).items():
            self._put(self.path / name, content)

    def _pointing_to(self, place: Place) -> Elsewhere:
        if not isinstance(place, Path):
            return Elsewhere(location=str(place))
        relative = place.resolve().relative_to(self.path.resolve(), walk_up=True)
        return Elsewhere(location=str(place.resolve()), relative=str(relative))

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
