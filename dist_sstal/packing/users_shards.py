"""Users' own WebDataset shards as a source of features. No pickle and no `pipe:` is run."""

import io
import re
import shutil
import tarfile
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
from tqdm import tqdm

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.features.arrays import LOADERS
from dist_sstal.formats.features.source import reading
from dist_sstal.store.remote import Place, Url, download, opened, place_of

TAR = re.compile(r"\.(tar|tgz|tar\.(gz|xz|bz2|zst))$", re.IGNORECASE)
MAX_SHARDS, MAX_JSON_BYTES = 1_000_000, 1 << 24
_unpacked = threading.local()  # the compressed shard that each thread read last


@dataclass(frozen=True, eq=False)
class UserShard:
    place: Place
    size: int
    compressed: bool

    @property
    def can_stay(self) -> bool:
        """Whether packed data can point into it. A secret would have to be stored for that."""
        return not self.compressed and not (isinstance(self.place, Url) and self.place.has_secrets)

    def read(self, span: range) -> bytes:
        if self.compressed:
            return _read(self._plain_copy(), span)
        if isinstance(self.place, Url):
            return download(self.place, span)
        with self.place.open("rb") as file:
            return _read(file, span)

    def _plain_copy(self) -> IO[bytes]:
        if getattr(_unpacked, "shard", None) is not self:
            copy = tempfile.TemporaryFile()  # noqa: SIM115
            with opened(self.place) as file, tarfile.open(fileobj=file) as tar:
                stream: Any = tar.fileobj
                stream.seek(0)
                shutil.copyfileobj(stream, copy)
            _unpacked.shard, _unpacked.copy = self, copy
        return _unpacked.copy


@dataclass(frozen=True, slots=True)
class Member:
    """The features of one sample."""

    shard: UserShard
    name: str
    span: range  # of bytes in the plain tar
    written: int

    def __str__(self) -> str:
        return f"{self.shard.place} (member {self.name})"

    def load(self) -> np.ndarray:
        with reading(self):
            file, ending = io.BytesIO(self.shard.read(self.span)), self.name[-4:].lower()
            values = LOADERS[ending](file)
            if ending == ".npy" and file.read(1):
                raise ValueError("more follows its array")
            return values

    def stamp(self) -> tuple[int, int]:
        return len(self.span), self.written


def find_members(patterns: list[str]) -> dict[str, Member]:
    """Each sample's features by id, in the order of the shards."""
    found: dict[str, Member] = {}
    places = [place for pattern in patterns for place in _expanded(pattern)]
    for place in tqdm(places, "Listing", unit=" shards", disable=None, leave=False):
        for video, member in _members_of(place):
            if found.setdefault(video, member) is not member:
                raise UserError(f"Both {found[video]} and {member} hold video {video}. Keep one.")
    if not found:
        raise UserError(f"{places[0]} holds no samples. Check that it is the right shard.")
    return found


def _expanded(pattern: str) -> list[Place]:
    from braceexpand import braceexpand

    if isinstance(whole := place_of(pattern), Path) and whole.exists():
        return [whole]
    try:
        places = [*map(place_of, islice(braceexpand(pattern), MAX_SHARDS + 1))]
    except ValueError:
        raise UserError(f"{whole}: write braces as in part-{{000..099}}.tar.") from None
    if len(places) > MAX_SHARDS:
        raise UserError(f"{whole} is over the limit of {MAX_SHARDS:,} shards. Check the braces.")
    if missing := [str(p) for p in places if isinstance(p, Path) and not p.is_file()]:
        raise UserError(f"There is no shard {some_of(missing)}. Check the path and its braces.")
    return places


def _members_of(place: Place) -> list[tuple[str, Member]]:
    from webdataset.tariterators import group_by_keys  # slow: it imports torch

    try:
        with opened(place) as file:
            size, _ = file.seek(0, io.SEEK_END), file.seek(0)
            with tarfile.open(fileobj=file) as tar:
                shard = UserShard(place, size, compressed=tar.fileobj is not file)
                return [_member(shard, sample) for sample in group_by_keys(_files(tar))]
    except UserError, FileNotFoundError:
        raise
    except Exception as error:  # tar, its codecs and JSON each have their own many errors
        cause = str(error.args[0] if error.args else error).partition("\n")[0].rstrip(".:")
        raise UserError(
            f"{place} is not a sound WebDataset shard: {cause:.200}. Copy or write it again."
        ) from error


def _files(tar: tarfile.TarFile) -> Iterator[dict[str, Any]]:
    """As webdataset's `tar_file_expander`, but with each file's place in the tar, not its bytes."""
    for info in tar:
        folder, _, name = info.name.removeprefix("./").rpartition("/")
        if not info.isreg() or name.startswith(".") or re.match(r"__[^/]*__($|/)", folder or name):
            continue
        if info.issparse():
            raise ValueError(f"{info.name} is a sparse file")
        data: Any = info
        if name.lower().endswith(".json") and info.size <= MAX_JSON_BYTES:
            data = tar.extractfile(info).read()  # type: ignore[union-attr]
        yield {"fname": info.name.removeprefix("./"), "data": data, "__url__": ""}
    # A tar that is cut between two files, or has a damaged header, reads without an error.
    stream: Any = tar.fileobj
    if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise ValueError("it is cut short or damaged")


def _member(shard: UserShard, sample: dict[str, Any]) -> tuple[str, Member]:
    key, files = sample["__key__"], [name for name in sample if not name.startswith("__")]
    arrays = [name for name in files if name.rpartition(".")[2] in ("npy", "npz")]
    called = [name for name in arrays if name[:-4] in ("", "features", "feats")] or arrays
    if len(called) != 1:
        raise UserError(
            f"{shard.place}: sample {key} has {some_of([f'{key}.{name}' for name in files])}. "
            f"Give it one array, as {key}.npy or {key}.npz; a key ends at its first dot."
        )
    about = orjson.loads(sample["json"]) if isinstance(sample.get("json"), bytes) else None
    video = about.get("id") if isinstance(about, dict) else None
    info = sample[called[0]]
    span = range(info.offset_data, info.offset_data + info.size)
    written = shard.place.stat().st_mtime_ns if isinstance(shard.place, Path) else int(info.mtime)
    return key if video in (None, "") else str(video), Member(shard, info.name, span, written)


def _read(file: IO[bytes], span: range) -> bytes:
    file.seek(span.start)
    return file.read(len(span))
