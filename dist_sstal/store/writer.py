"""Writing the packed format: features go to shards one video at a time.

Importing webdataset imports torch, which takes longer than most packing. So `tarfile` writes the
shards, and a test holds them to the very bytes of webdataset's writer.
"""

import io
import itertools
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Protocol

import numpy as np
import orjson
import xxhash

from dist_sstal.files import drafting
from dist_sstal.formats.annotations import Entry
from dist_sstal.segments import Actions
from dist_sstal.store.contents import Contents, joined, shard_name
from dist_sstal.store.manifest import MANIFEST, Index, Manifest, Role

SHARD_BYTES, SHARD_VIDEOS = 256 << 20, 2000
_OVERHEAD = 1920  # about what a video's headers, description and padding take
_INDEX_TYPES = ("u1", "i4", "i8", "i8", "u1", "u8", "f8", "f8")


@dataclass(frozen=True)
class Video:
    id: str
    role: Role
    features: np.ndarray  # [time, channels], finite, little-endian float16 or float32
    fps: float
    duration: float
    actions: Actions  # empty for an unlabelled video
    stretches: np.ndarray | None = None  # these two as in an `Entry`
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))


class _HasRole(Protocol):
    @property
    def role(self) -> Role: ...


def write_packed(
    folder: Path,
    videos: Iterable[Video],
    *,
    stride: float,
    window: float,
    shard_bytes: int = SHARD_BYTES,
) -> None:
    """Write at least one video to `folder`, which appears complete or not at all."""
    ids, entries, widths = list[str](), list[Entry](), set[int]()

    def noted(video: Video) -> Video:
        ids.append(video.id)
        entries.append(Entry(video.actions, ignored=video.ignored, stretches=video.stretches))
        widths.add(video.features.shape[1])
        return video

    with drafting(folder) as draft:
        draft.mkdir()
        parts = []
        for number, run in enumerate(in_shards(videos, lambda v: v.features.nbytes, shard_bytes)):
            with (draft / shard_name(number)).open("wb") as file:
                parts.append(write_shard(file, number, len(ids), map(noted, run)))
        [channels] = widths
        blank = Manifest.blank(stride=stride, window=window, channels=channels)
        manifest, tables = Contents.of(ids, joined(parts), entries).files(draft, blank)
        for name, content in (tables | {MANIFEST: manifest}).items():
            (draft / name).write_bytes(content)


def in_shards[T: _HasRole](
    videos: Iterable[T], size: Callable[[T], int], limit: int
) -> Iterator[Iterator[T]]:
    """Cut videos into runs of one role, so that a stream opens only shards that it needs."""
    number = taken = count = 0
    role = None

    def shard_of(video: T) -> int:
        nonlocal number, taken, count, role
        if video.role != role or taken >= limit or count == SHARD_VIDEOS:
            number, taken, count, role = number + 1, 0, 0, video.role
        taken, count = taken + size(video) + _OVERHEAD, count + 1
        return number

    return (run for _, run in itertools.groupby(videos, shard_of))


def write_shard(file: BinaryIO, number: int, first_key: int, videos: Iterable[Video]) -> Index:
    entries = []
    with tarfile.TarFile(mode="w", fileobj=file, copybufsize=SHARD_BYTES) as tar:
        for key, video in enumerate(videos, first_key):
            values = np.ascontiguousarray(video.features)
            about = orjson.dumps({"id": video.id, "fps": video.fps, "duration": video.duration})
            npy = _npy_header(values.dtype.str, values.shape) + values.data
            # Keys are numbers because WebDataset cuts a key at its first dot.
            _add(tar, f"{key:09d}.json", about)
            _add(tar, f"{key:09d}.npy", npy)
            # The values end where their member's padding begins.
            offset = tar.offset - -len(npy) % tarfile.BLOCKSIZE - values.nbytes
            entries.append(index_entry(video, values, number, offset))
    return index_of(entries)


def index_entry(video: Video, stored: np.ndarray, shard: int, offset: int) -> tuple:
    """For a video whose values lie at `offset`, exactly as they lie in the `stored` array."""
    facts = (offset, len(stored), stored.itemsize, xxhash.xxh3_64_intdigest(stored.data))
    return video.role, shard, *facts, video.fps, video.duration


def index_of(entries: Iterable[tuple]) -> Index:
    return Index(*map(np.array, zip(*entries, strict=True), _INDEX_TYPES, strict=False))


def _add(tar: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.uname, member.gname = len(content), 0o444, "bigdata", "bigdata"
    tar.addfile(member, io.BytesIO(content))


@lru_cache(4096)
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()
