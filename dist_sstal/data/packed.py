"""The packed format, and reading it.

A packed folder holds WebDataset shards with the features, `index.safetensors` with one entry per
video, `labels.safetensors`, `ids.json`, and `manifest.json` with the checksums of those three.
"""

import os
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import BinaryIO

import numpy as np
import orjson
import pydantic
import safetensors.numpy
import xxhash

from dist_sstal.data.extractor_record import Extractor
from dist_sstal.errors import UserError
from dist_sstal.segments import Actions
from dist_sstal.timeline import Timeline

FORMAT_VERSION = 1
MANIFEST, IDS, INDEX, LABELS = (
    "manifest.json",
    "ids.json",
    "index.safetensors",
    "labels.safetensors",
)
_VERIFY_BYTES = 1 << 20
_REPACK = "Copy the folder again, or pack it afresh."


class Role(IntEnum):
    LABELED = 0
    UNLABELED = 1
    EVALUATION = 2


class Shard(pydantic.BaseModel):
    name: str = pydantic.Field(pattern=r"^[\w-]+\.tar$")
    size: int
    videos: int


class Manifest(pydantic.BaseModel):
    version: int = FORMAT_VERSION
    stride: float
    window: float
    channels: int
    classes: list[str]
    extractor: Extractor | None = None
    shards: list[Shard]
    checksums: dict[str, str]


@dataclass(frozen=True)
class Index:
    """One entry per video, in the order of `ids.json`, which is that of the shards."""

    role: np.ndarray
    shard: np.ndarray
    offset: np.ndarray  # of the first feature value in the shard, in bytes
    rows: np.ndarray
    itemsize: np.ndarray  # 2 for float16, 4 for float32
    checksum: np.ndarray  # XXH3 of the feature values
    fps: np.ndarray
    duration: np.ndarray


@dataclass(frozen=True)
class Labels:
    """Video `v` owns entries `first[v]` to `first[v + 1]` of the other arrays."""

    first: np.ndarray
    segments: np.ndarray  # in seconds, as annotated
    classes: np.ndarray  # positions in the manifest's class list

    @property
    def owners(self) -> np.ndarray:
        """The video of each entry."""
        return np.repeat(np.arange(len(self.first) - 1), np.diff(self.first))


class PackedData:
    """Random access to a packed folder. Videos are numbered from 0; no altered byte is returned."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = _read_manifest(folder)
        self.ids: list[str] = orjson.loads(self._read_checked(IDS))
        self.index = Index(**safetensors.numpy.load(self._read_checked(INDEX)))
        self.labels = Labels(**safetensors.numpy.load(self._read_checked(LABELS)))
        self.dtype = np.dtype(f"<f{self.index.itemsize.max()}")
        # The shard's time of change when each video last passed its checksum.
        self._verified_at = np.full(len(self.ids), -1, np.int64)
        for shard in self.manifest.shards:
            path = folder / shard.name
            if not path.is_file() or path.stat().st_size != shard.size:
                raise UserError(f"Shard {path} is missing or cut short. {_REPACK}")

    @property
    def fingerprint(self) -> str:
        """Changes with any feature value, label, id or time base, but not with the path."""
        return xxhash.xxh3_64_hexdigest(self.manifest.model_dump_json().encode())

    def videos(self, role: Role) -> np.ndarray:
        return np.flatnonzero(self.index.role == role)

    def timeline(self, video: int) -> Timeline:
        return Timeline(self.manifest.stride, self.manifest.window, float(self.index.fps[video]))

    def actions(self, video: int) -> Actions:
        own = slice(*self.labels.first[video : video + 2])
        names = [self.manifest.classes[number] for number in self.labels.classes[own]]
        return Actions(self.labels.segments[own], names)

    def features(self, video: int) -> np.ndarray:
        out = np.empty((self.index.rows[video], self.manifest.channels), self.dtype)
        self.read_into(out, video, 0)
        return out

    def read_into(self, out: np.ndarray, video: int, first_row: int) -> None:
        """Fill the contiguous `out` with the video's rows from `first_row`."""
        stored = np.dtype(f"<f{self.index.itemsize[video]}")
        raw = out if out.dtype == stored else np.empty(out.shape, stored)
        path = self.folder / self.manifest.shards[self.index.shard[video]].name
        with path.open("rb") as shard:
            self._verify(shard, video)
            shard.seek(self.index.offset[video] + first_row * raw[0].nbytes)
            shard.readinto(raw.data)
        if raw is not out:
            out[:] = raw

    def _verify(self, shard: BinaryIO, video: int) -> None:
        """Hash a video when first read and after any write to its shard; crops then cost a seek."""
        changed_at = os.fstat(shard.fileno()).st_ctime_ns
        if self._verified_at[video] == changed_at:
            return
        index, digest = self.index, xxhash.xxh3_64()
        size = int(index.rows[video]) * self.manifest.channels * int(index.itemsize[video])
        shard.seek(index.offset[video])
        for done in range(0, size, _VERIFY_BYTES):
            digest.update(shard.read(min(_VERIFY_BYTES, size - done)))
        if digest.intdigest() != int(index.checksum[video]):
            cause = f"video {self.ids[video]} fails its checksum"
            raise UserError(f"Shard {shard.name} is damaged: {cause}. {_REPACK}")
        self._verified_at[video] = changed_at

    def _read_checked(self, name: str) -> bytes:
        path = self.folder / name
        content = path.read_bytes() if path.is_file() else b""
        if xxhash.xxh3_64_hexdigest(content) != self.manifest.checksums.get(name):
            raise UserError(f"{path} is missing or damaged. {_REPACK}")
        return content


def is_packed(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def _read_manifest(folder: Path) -> Manifest:
    if not is_packed(folder):
        raise UserError(
            f"{folder} is not packed data: it has no {MANIFEST}. Make it with `dist-sstal pack`."
        )
    try:
        fields = orjson.loads((folder / MANIFEST).read_bytes())
        if fields["version"] > FORMAT_VERSION:
            raise UserError(f"{folder} was packed by a newer dist-sstal. Upgrade to read it.")
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder / MANIFEST} is damaged. {_REPACK}") from error
