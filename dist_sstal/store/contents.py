"""The tables of packed data: all but the feature values."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
import xxhash

from dist_sstal.segments import Actions
from dist_sstal.store.manifest import IDS, INDEX, LABELS, Index, Labels, Manifest, Shard
from dist_sstal.store.reader import PackedData


@dataclass(frozen=True)
class Contents:
    ids: list[str]
    index: Index
    labels: Labels
    classes: list[str]

    @classmethod
    def of(cls, ids: list[str], index: Index, actions: Sequence[Actions]) -> Contents:
        names = [name for own in actions for name in own.labels]
        number = {name: position for position, name in enumerate(sorted(set(names)))}
        labels = Labels(
            first=np.cumsum([0, *map(len, actions)]),
            segments=np.concatenate([np.empty((0, 2)), *(own.segments for own in actions if own)]),
            classes=np.array([number[name] for name in names], np.int32),
        )
        return cls(ids, index, labels, list(number))

    def same_as(self, data: PackedData) -> bool:
        """Whether `data` holds the same, however it is cut into shards."""
        ours, theirs = vars(self.index) | vars(self.labels), vars(data.index) | vars(data.labels)
        return (self.ids, self.classes) == (data.ids, data.manifest.classes) and all(
            np.array_equal(ours[name], theirs[name]) for name in ours.keys() - {"shard", "offset"}
        )

    def files(self, folder: Path, before: Manifest) -> tuple[bytes, dict[str, bytes]]:
        """The manifest for the shards in `folder`, and the tables that `before` lacks, by name."""
        tables = {
            IDS: orjson.dumps(self.ids),
            INDEX: safetensors.numpy.save(vars(self.index)),
            LABELS: safetensors.numpy.save(vars(self.labels)),
        }
        checksums, new = {}, {}
        for table, content in tables.items():
            name, checksum = before.file_of(table), xxhash.xxh3_64_hexdigest(content)
            if before.checksums.get(name) != checksum:
                # An old table stays in use until the manifest is replaced.
                name = table.replace(".", f"-{checksum}.") if before.checksums else table
                new[name] = content
            checksums[name] = checksum
        shards = [
            Shard(name=(name := shard_name(n)), size=(folder / name).stat().st_size, videos=count)
            for n, count in enumerate(np.bincount(self.index.shard).tolist())
        ]
        after = {"classes": self.classes, "shards": shards, "checksums": checksums}
        return before.model_copy(update=after).model_dump_json(indent=1).encode(), new


def shard_name(number: int) -> str:
    return f"shard-{number:06d}.tar"


def joined(parts: Sequence[Index]) -> Index:
    return Index(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
