"""Writing the packed format: features go to shards one video at a time."""

import io
import itertools
import struct
import tarfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

import numpy as np
import orjson
import xxhash

from dist_sstal.data.contents import Contents, joined, shard_name
from dist_sstal.data.packed import MANIFEST, Index, Manifest, Role
from dist_sstal.files import drafting
from dist_sstal.segments import Actions

SHARD_BYTES, SHARD_VIDEOS = 256 << 20, 2000
_OVERHEAD = 1920  # about what a video's headers, description and padding take
_INDEX_TYPES = ("u1", "i4", "i8", "i8", "u1", "u8", "f8", "f8")
_MODE_AND_OWNER = b"0000444\0" + b"0000000\0" * 2
_TAIL = struct.pack("101s255s", tarfile.REGTYPE, tarfile.POSIX_MAGIC)
_TAIL_SUM = sum(b" " * 8 + _TAIL)  # the checksum counts its own field as spaces


@dataclass(frozen=True)
class Video:
    id: str
    role: Role
    features: np.ndarray  # [time, channels], finite, little-endian float16 or float32
    fps: float
    duration: float
    actions: Actions  # empty for an unlabelled video


class _HasRole(Protocol):
    @property
    def role(self) -> Role: ...


T = TypeVar("T", bound=_HasRole)


def write_packed(
    folder: Path,
    videos: Iterable[Video],
    *,
    stride: float,
    window: float,
    shard_bytes: int = SHARD_BYTES,
) -> None:
    """Write at least one video to `folder`, which appears complete or not at all."""
    ids, actions, widths = list[str](), list[Actions](), set[int]()

    def noted(video: Video) -> Video:
        ids.append(video.id)
        actions.append(video.actions)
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
        manifest, tables = Contents.of(ids, joined(parts), actions).files(draft, blank)
        for name, content in (tables | {MANIFEST: manifest}).items():
            (draft / name).write_bytes(content)


def in_shards(videos: Iterable[T], size: Callable[[T], int], limit: int) -> Iterator[Iterator[T]]:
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
    """Write a WebDataset tar. Its own writer copies each array twice, and imports torch."""
    entries, position = [], 0
    for key, video in enumerate(videos, first_key):
        values = np.ascontiguousarray(video.features)
        about = orjson.dumps({"id": video.id, "fps": video.fps, "duration": video.duration})
        npy = _npy_header(values.dtype.str, values.shape)
        size = len(npy) + values.nbytes
        # Keys are numbers because WebDataset cuts a key at its first dot.
        head = _tar_header(f"{key:09d}.json", len(about)) + about + _padding(len(about))
        head += _tar_header(f"{key:09d}.npy", size) + npy
        offset = position + len(head)
        position += file.write(head) + file.write(values.data) + file.write(_padding(size))
        stored = (offset, len(values), values.itemsize, xxhash.xxh3_64_intdigest(values.data))
        entries.append((video.role, number, *stored, video.fps, video.duration))
    position += file.write(bytes(2 * tarfile.BLOCKSIZE))
    file.write(bytes(-position % tarfile.RECORDSIZE))
    return Index(*map(np.array, zip(*entries, strict=True), _INDEX_TYPES))


def _tar_header(name: str, size: int) -> bytes:
    """A ustar header, without the cost of `TarInfo.tobuf`, which rules for small videos."""
    length = b"%011o\0" % size if size < 8**11 else b"\x80" + size.to_bytes(11)
    fields = struct.pack("100s24s12s12s", name.encode(), _MODE_AND_OWNER, length, b"0" * 11)
    return fields + b"%06o\0 " % (sum(fields) + _TAIL_SUM) + _TAIL


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)


@lru_cache(4096)
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    header = io.BytesIO()
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()
