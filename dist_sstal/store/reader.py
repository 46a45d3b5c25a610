"""Reading packed data."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from io import BufferedReader
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
import xxhash

from dist_sstal.errors import UserError
from dist_sstal.migrations.packed import fingerprinted, upgraded_manifest
from dist_sstal.segments import Actions
from dist_sstal.store.cache import Cache
from dist_sstal.store.manifest import (
    FORMAT_VERSION,
    IDS,
    INDEX,
    LABELS,
    MANIFEST,
    REPACK,
    SPANS,
    WITHHELD,
    Index,
    Kind,
    Labels,
    Manifest,
    Role,
    Shard,
    Spans,
)
from dist_sstal.store.remote import Place, Url, download, is_url, place_of
from dist_sstal.timeline import Timeline

PIECE_BYTES = 8 << 20
_VERIFY_BYTES = 1 << 20


class PackedData:
    """Random access to packed data. Videos are numbered from 0; no altered byte is returned."""

    def __init__(self, location: str | Path) -> None:
        self._place = place_of(location)
        # Fit to show: a URL's secrets are not in it.
        self.folder = self._place if isinstance(self._place, Path) else str(self._place)
        self.manifest, stored = read_manifest(self._place)
        # Changes with any feature value, label, id or time base, but not with the path.
        self.fingerprint = xxhash.xxh3_64_hexdigest(fingerprinted(stored))
        self.ids: list[str] = orjson.loads(self._read_table(IDS))
        self.index = Index(**safetensors.numpy.load(self._read_table(INDEX)))
        self.labels = Labels(**safetensors.numpy.load(self._read_table(LABELS)))
        self.spans = Spans.of()
        if self.manifest.has(SPANS):
            self.spans = Spans(**safetensors.numpy.load(self._read_table(SPANS)))
        self.dtype = np.dtype(f"<f{min(self.index.itemsize.max(), 4)}")
        # Its file's time of change when each video last passed its checksum.
        self._verified_at = np.full(len(self.ids), -1, np.int64)
        self._first = np.cumsum([0, *(shard.videos for shard in self.manifest.shards)])
        self.shard_places = [self._find(shard) for shard in self.manifest.shards]
        remote = any(isinstance(place, Url) for place in self.shard_places)
        self._cache = Cache() if remote else None

    @property
    def channel_names(self) -> list[str] | None:
        return self.manifest.layout.stored_names

    @property
    def partly_labeled(self) -> np.ndarray:
        """The videos that have `stretches`."""
        return self.spans.stretched

    @cached_property
    def withheld(self) -> list[str]:
        """The ids that were annotated but left out, as a third subset is."""
        return orjson.loads(self._read_table(WITHHELD)) if self.manifest.has(WITHHELD) else []

    def videos(self, role: Role) -> np.ndarray:
        return np.flatnonzero(self.index.role == role)

    def in_shard(self, shard: int) -> range:
        return range(*self._first[shard : shard + 2])

    def timeline(self, video: int) -> Timeline:
        return Timeline(self.manifest.stride, self.manifest.window, float(self.index.fps[video]))

    def actions(self, video: int) -> Actions:
        own = slice(*self.labels.first[video : video + 2])
        names = [self.manifest.classes[number] for number in self.labels.classes[own]]
        return Actions(self.labels.segments[own], names)

    def stretches(self, video: int) -> np.ndarray | None:
        """`[n, 2]` in seconds: where the video's labels are complete. None means everywhere."""
        marked = self.spans.own(video, Kind.STRETCH)
        return marked if len(marked) else None

    def ignored(self, video: int) -> np.ndarray:
        """`[n, 2]` in seconds: spans that are neither an action nor background."""
        return self.spans.own(video, Kind.IGNORED)

    def features(self, video: int) -> np.ndarray:
        out = np.empty((self.index.rows[video], self.manifest.channels), self.dtype)
        self.read_into(out, video, 0)
        return out

    def read_into(self, out: np.ndarray, video: int, first_row: int) -> None:
        """Fill the contiguous `out` with the video's rows from `first_row`."""
        stored = np.dtype(f"<f{self.index.itemsize[video]}")
        raw = out if out.dtype == stored else np.empty(out.shape, stored)
        with self._open(video) as file:
            file.seek(first_row * raw[0].nbytes, os.SEEK_CUR)
            file.readinto(raw.data)
        if raw is not out:
            out[:] = raw

    def nbytes(self, video: int) -> int:
        return (
            int(self.index.rows[video]) * self.manifest.channels * int(self.index.itemsize[video])
        )

    def _find(self, shard: Shard) -> Place:
        place, other = self._place / shard.name, shard.elsewhere
        if other and is_url(other.location):
            return Url(other.location)
        if other:
            place = self._place / (other.relative or shard.name)
            if isinstance(place, Path) and not place.is_file():
                place = Path(other.location)
        if isinstance(place, Path) and (not place.is_file() or place.stat().st_size != shard.size):
            fix = f"{self.folder} only points to it. Put it back, or pack afresh."
            raise UserError(f"Shard {place} is missing or cut short. {fix if other else REPACK}")
        return place

    def _open(self, video: int) -> BufferedReader:
        """A file that stands at the video's first value, verified."""
        shard = self.shard_places[self.index.shard[video]]
        try:
            for file, start in self._copies(shard, video):
                offset = int(self.index.offset[video]) - start
                if self._is_sound(file, offset, video):
                    file.seek(offset)
                    return file
                file.close()
        except FileNotFoundError as error:
            raise UserError(f"Shard {shard} is missing. {REPACK}") from error
        cause = f"video {self.ids[video]} fails its checksum"
        raise UserError(f"Shard {shard} is damaged: {cause}. {REPACK}")

    def _copies(self, shard: Place, video: int) -> Iterator[tuple[BufferedReader, int]]:
        """Files to try for a video, each with the position in the shard where it starts."""
        if isinstance(shard, Path):
            yield shard.open("rb"), 0
            return
        assert self._cache is not None
        key, span = self._piece(video)
        for _ in range(3):  # the fault may lie in the transfer or in the cache
            yield self._cache.open(key, partial(download, shard, span)), span.start
            self._cache.forget(key)

    def _piece(self, video: int) -> tuple[str, range]:
        """The neighbours that are downloaded with a video: a key for their content, and where."""
        videos, offset = self.in_shard(self.index.shard[video]), self.index.offset
        edges = (offset[video] // PIECE_BYTES + np.arange(2)) * PIECE_BYTES
        first, end = videos.start + offset[videos.start : videos.stop].searchsorted(edges)
        content = offset[first:end].tobytes() + self.index.checksum[first:end].tobytes()
        span = range(offset[first], offset[end - 1] + self.nbytes(end - 1))
        return xxhash.xxh3_128_hexdigest(content), span

    def _is_sound(self, file: BufferedReader, offset: int, video: int) -> bool:
        """Hash a video when first read and after any write to its file; crops then cost a seek."""
        changed_at = os.fstat(file.fileno()).st_ctime_ns
        if self._verified_at[video] != changed_at:
            digest, size = xxhash.xxh3_64(), self.nbytes(video)
            file.seek(offset)
            for done in range(0, size, _VERIFY_BYTES):
                digest.update(file.read(min(_VERIFY_BYTES, size - done)))
            if digest.intdigest() != int(self.index.checksum[video]):
                return False
            self._verified_at[video] = changed_at
        return True

    def _read_table(self, table: str) -> bytes:
        name = self.manifest.file_of(table)

        def sound(content: bytes) -> bool:
            return xxhash.xxh3_64_hexdigest(content) == self.manifest.checksums.get(name)

        content = _read(self._place, name, sound)
        if content is None or not sound(content):
            raise UserError(f"{self.folder}/{name} is missing or damaged. {REPACK}")
        return content


def is_packed(location: str | Path) -> bool:
    """Other programs write a `manifest.json` too. A damaged one is known by the index beside it."""
    place = place_of(location)
    if (content := _read(place, MANIFEST)) is None:
        return False
    ours = b'"checksums"' in content and b'"stride"' in content
    return ours or (isinstance(place, Path) and any(place.glob("index*.safetensors")))


def read_manifest(folder: Place) -> tuple[Manifest, bytes]:
    """The manifest in today's format, and as it is stored."""
    # A reply without a stated length can be cut unnoticed.
    content = _read(folder, MANIFEST, _is_json)
    if content is None:
        raise UserError(
            f"{folder} is not packed data: it has no {MANIFEST}. Make it with `dist-sstal pack`."
        )
    try:
        fields = orjson.loads(content)
        if fields["version"] > FORMAT_VERSION:
            raise UserError(f"{folder} was packed by a newer dist-sstal. Upgrade to read it.")
        return Manifest.model_validate(upgraded_manifest(fields)), content
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{folder}/{MANIFEST} is damaged. {REPACK}") from error


def _read(
    folder: Place, name: str, sound: Callable[[bytes], bool] = lambda _: True
) -> bytes | None:
    """A small file, if it is there. A download is repeated until it is `sound`."""
    try:
        if isinstance(folder, Path):
            return (folder / name).read_bytes()
        return download(folder / name, sound=sound)
    except FileNotFoundError, NotADirectoryError, IsADirectoryError:
        return None


def _is_json(content: bytes) -> bool:
    try:
        orjson.loads(content)
    except ValueError:
        return False
    return True
