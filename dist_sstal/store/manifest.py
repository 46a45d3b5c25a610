"""The packed format.

A packed folder holds WebDataset shards with the features, some tables, and `manifest.json` with
the tables' checksums. An update writes its tables under new names, which the manifest then lists.
A field or table that the data does not need is not written, so adding one changes no fingerprint.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Any

import numpy as np
import pydantic

from dist_sstal.formats.extractor_record import Extractor
from dist_sstal.formats.features import Layout
from dist_sstal.formats.instances import counted

FORMAT_VERSION = 2
MANIFEST, IDS, WITHHELD = "manifest.json", "ids.json", "withheld.json"
INDEX, LABELS, SPANS = "index.safetensors", "labels.safetensors", "spans.safetensors"
TABLE_NAME = r"(ids|index|labels|spans|withheld)(-[0-9a-f]{16})?\.(json|safetensors)"
REPACK = "Copy the folder again, or pack it afresh."


class Role(IntEnum):
    LABELED = 0
    UNLABELED = 1
    EVALUATION = 2
    LEFT_OUT = 3  # never stored: for one run, neither trained on nor scored


def _optional(default: object) -> Any:
    return pydantic.Field(default, exclude_if=lambda value: value == default)


class Elsewhere(pydantic.BaseModel):
    """Where a user's own shard lies. Either it or the packed folder may move alone, or both."""

    location: str  # an absolute path, or a URL
    relative: str | None = None  # to the packed folder


class Shard(pydantic.BaseModel):
    name: str = pydantic.Field(pattern=r"^[\w-]+\.tar$")
    size: int
    videos: int
    elsewhere: Elsewhere | None = _optional(None)


class Manifest(pydantic.BaseModel):
    version: int = FORMAT_VERSION
    stride: float  # stride, window and channels are those of the stored rows
    window: float
    channels: int
    classes: list[str]
    extractor: Extractor | None = None
    shards: list[Shard]
    checksums: dict[Annotated[str, pydantic.Field(pattern=f"^{TABLE_NAME}$")], str]
    layout: Layout = _optional(Layout())
    lists_withheld: bool = _optional(True)

    @classmethod
    def blank(cls, **fields: object) -> Manifest:
        """A manifest of no videos yet."""
        return cls.model_validate(fields | {"classes": [], "shards": [], "checksums": {}})

    def file_of(self, table: str) -> str:
        stem = table.partition(".")[0]
        return next((name for name in self.checksums if name.startswith(stem)), table)

    def has(self, table: str) -> bool:
        return self.file_of(table) in self.checksums


@dataclass(frozen=True)
class Index:
    """One entry per video, in the order of `ids.json`, which is that of the shards."""

    role: np.ndarray
    shard: np.ndarray
    offset: np.ndarray  # of the first feature value in the shard, in bytes
    rows: np.ndarray
    itemsize: np.ndarray  # 2 for float16, 4 for float32, and in a user's shard 8 for float64
    checksum: np.ndarray  # XXH3 of the feature values
    fps: np.ndarray
    duration: np.ndarray

    @property
    def trains(self) -> np.ndarray:
        """Whether each video is a training video, with labels or without."""
        return np.isin(self.role, [Role.LABELED, Role.UNLABELED])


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

    @property
    def counted(self) -> np.ndarray:
        """The entries that are neither empty nor repeated."""
        return counted(self.segments, self.classes, self.owners)


class Kind(IntEnum):
    STRETCH = 0  # its video is labelled only in such spans
    IGNORED = 1  # neither an action nor background


@dataclass(frozen=True)
class Spans:
    """The few spans that are no actions, in ascending order of their videos."""

    video: np.ndarray
    kind: np.ndarray
    segments: np.ndarray  # in seconds

    @classmethod
    def of(cls, rows: Sequence[tuple[int, Kind, float, float]] = ()) -> Spans:
        video, kind, *segments = np.array(rows, np.float64).reshape(-1, 4).T
        return cls(video.astype("i8"), kind.astype("u1"), np.column_stack(segments))

    @property
    def stretched(self) -> np.ndarray:
        """The videos that are labelled only in stretches."""
        return np.unique(self.video[self.kind == Kind.STRETCH])

    def own(self, video: int, kind: Kind) -> np.ndarray:
        own = slice(*self.video.searchsorted([video, video + 1]))
        return self.segments[own][self.kind[own] == kind]
