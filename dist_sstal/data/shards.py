"""Writing the packed format: features go to shards one video at a time."""

import io
import tarfile
from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
import webdataset
import xxhash

from dist_sstal.data.packed import (
    IDS,
    INDEX,
    LABELS,
    MANIFEST,
    Index,
    Labels,
    Manifest,
    Role,
    Shard,
)
from dist_sstal.files import drafting
from dist_sstal.segments import Actions

SHARD_BYTES = 256 << 20


@dataclass(frozen=True)
class Video:
    id: str
    role: Role
    features: np.ndarray  # [time, channels], finite, little-endian float16 or float32
    fps: float
    duration: float
    actions: Actions  # empty for an unlabelled video


def write_packed(
    folder: Path,
    videos: Iterable[Video],
    *,
    stride: float,
    window: float,
    shard_bytes: int = SHARD_BYTES,
) -> None:
    """Write at least one video to `folder`, which appears complete or not at all."""
    with drafting(folder) as draft:
        draft.mkdir()
        writer = _Writer(draft, shard_bytes)
        try:
            for video in videos:
                writer.add(video)
        finally:
            writer.close_shard()
        writer.write_tables(stride, window)


class _SeekableTarWriter(webdataset.TarWriter):
    """Writes straight to the file, whose position then tells where each member lies."""

    @staticmethod
    def tarmode(fileobj: object, compress: object = None) -> str:
        return "w"


class _Writer:
    def __init__(self, folder: Path, shard_bytes: int) -> None:
        self.folder, self.shard_bytes = folder, shard_bytes
        self.tar: webdataset.TarWriter | None = None
        self.shards: list[Shard] = []
        self.ids: list[str] = []
        self.channels = 0
        self.index = {
            "role": array("B"),
            "shard": array("i"),
            "offset": array("q"),
            "rows": array("q"),
            "itemsize": array("B"),
            "checksum": array("Q"),
            "fps": array("d"),
            "duration": array("d"),
        }
        self.first_label, self.segments = array("q", [0]), array("d")
        self.names: list[str] = []

    def add(self, video: Video) -> None:
        # A shard holds one role, so that a stream opens only shards that it needs.
        if self.tar is None or self.index["role"][-1] != video.role or self._full():
            self.close_shard()
            self.tar = self._open_shard()
        features = np.ascontiguousarray(video.features)
        npy = io.BytesIO()
        np.save(npy, features, allow_pickle=False)
        about = {"id": video.id, "fps": video.fps, "duration": video.duration}
        # Keys are numbers because WebDataset cuts a key at its first dot.
        key = f"{len(self.ids):09d}"
        self.tar.write({"__key__": key, "json": orjson.dumps(about), "npy": npy.getvalue()})
        # Members go in order of name, so the values end where the padding of the last begins.
        values_end = self.file.tell() - -npy.tell() % tarfile.BLOCKSIZE
        entry = {
            "role": video.role,
            "shard": len(self.shards) - 1,
            "offset": values_end - features.nbytes,
            "rows": len(features),
            "itemsize": features.itemsize,
            "checksum": xxhash.xxh3_64_intdigest(features.data),
            "fps": video.fps,
            "duration": video.duration,
        }
        for name, value in entry.items():
            self.index[name].append(value)
        self.shards[-1].videos += 1
        self.ids.append(video.id)
        self.channels = features.shape[1]
        self.segments.extend(video.actions.segments.ravel())
        self.names += video.actions.labels
        self.first_label.append(len(self.names))

    def _full(self) -> bool:
        return self.file.tell() >= self.shard_bytes

    def _open_shard(self) -> webdataset.TarWriter:
        self.shards.append(Shard(name=f"shard-{len(self.shards):06d}.tar", size=0, videos=0))
        self.file = (self.folder / self.shards[-1].name).open("wb")
        return _SeekableTarWriter(self.file, encoder=False, mtime=0)

    def close_shard(self) -> None:
        if self.tar is not None:
            self.tar.close()
            self.shards[-1].size = self.file.tell()
            self.file.close()
            self.tar = None

    def write_tables(self, stride: float, window: float) -> None:
        classes = sorted(set(self.names))
        number = {name: position for position, name in enumerate(classes)}
        index = Index(**{name: np.array(column) for name, column in self.index.items()})
        labels = Labels(
            first=np.array(self.first_label),
            segments=np.array(self.segments).reshape(-1, 2),
            classes=np.array([number[name] for name in self.names], np.int32),
        )
        tables = {
            IDS: orjson.dumps(self.ids),
            INDEX: safetensors.numpy.save(vars(index)),
            LABELS: safetensors.numpy.save(vars(labels)),
        }
        for name, content in tables.items():
            (self.folder / name).write_bytes(content)
        manifest = Manifest(
            stride=stride,
            window=window,
            channels=self.channels,
            classes=classes,
            shards=self.shards,
            checksums={name: xxhash.xxh3_64_hexdigest(content) for name, content in tables.items()},
        )
        (self.folder / MANIFEST).write_text(manifest.model_dump_json(indent=1), encoding="utf-8")
