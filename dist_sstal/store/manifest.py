"""The packed format.

A packed folder holds WebDataset shards with the features, `index.safetensors` with one entry per
video, `labels.safetensors`, `ids.json`, and `manifest.json` with the checksums of those three.
An update writes its tables under new names, which the manifest then lists.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated

import numpy as np
import pydantic

from dist_sstal.formats.extractor_record import Extractor

FORMAT_VERSION = 1
MANIFEST, IDS, INDEX, LABELS = (
    "manifest.json",
    "ids.json",
    "index.safetensors",
    "labels.safetensors",
)
TABLE_NAME = r"(ids|index|labels)(-[0-9a-f]{16})?\.(json|safetensors)"
REPACK = "Copy the folder again, or pack it afresh."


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
    checksums: dict[Annotated[str, pydantic.Field(pattern=f"^{TABLE_NAME}$")], str]

    @classmethod
    def blank(cls, **fields: object) -> Manifest:
        """A manifest of no videos yet."""
        return cls.model_validate(fields | {"classes": [], "shards": [], "checksums": {}})

    def file_of(self, table: str) -> str:
        stem = table.partition(".")[0]
        return next((name for name in self.checksums if name.startswith(stem)), table)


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
