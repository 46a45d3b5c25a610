"""The tables of packed data: all but the feature values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
import xxhash

from dist_sstal.formats.annotations import Entry
from dist_sstal.store import manifest as names
from dist_sstal.store.manifest import Index, Kind, Labels, Manifest, Shard, Spans
from dist_sstal.store.reader import PackedData


@dataclass(frozen=True)
class Contents:
    ids: list[str]
    index: Index
    labels: Labels
    classes: list[str]
    spans: Spans = field(default_factory=Spans.of)
    withheld: Sequence[str] = ()

    @classmethod
    def of(
        cls, ids: list[str], index: Index, entries: Sequence[Entry], withheld: Sequence[str] = ()
    ) -> Contents:
        actions = [entry.actions for entry in entries]
        given = [name for own in actions for name in own.labels]
        number = {name: position for position, name in enumerate(sorted(set(given)))}
        labels = Labels(
            first=np.cumsum([0, *map(len, actions)]),
            segments=np.concatenate([np.empty((0, 2)), *(own.segments for own in actions if own)]),
            classes=np.array([number[name] for name in given], np.int32),
        )
        spans = [
            (video, kind, start, end)
            for video, entry in enumerate(entries)
            for kind, own in ((Kind.STRETCH, entry.stretches), (Kind.IGNORED, entry.ignored))
            if own is not None
            for start, end in own.tolist()
        ]
        return cls(ids, index, labels, list(number), Spans.of(spans), withheld)

    @classmethod
    def stored_in(cls, data: PackedData) -> Contents:
        return cls(
            data.ids, data.index, data.labels, data.manifest.classes, data.spans, data.withheld
        )

    def counted(self) -> Contents:
        """Without the instances that count for nothing, and the classes that have no others."""
        kept = self.labels.counted
        used, classes = np.unique(self.labels.classes[kept], return_inverse=True)
        first = kept.searchsorted(self.labels.first)
        labels = Labels(first, self.labels.segments[kept], classes.astype(np.int32))
        return replace(self, labels=labels, classes=[self.classes[number] for number in used])

    def same_as(self, data: PackedData) -> bool:
        """Whether `data` holds the same, however it is cut into shards."""
        tables = [(self.index, data.index), (self.labels, data.labels), (self.spans, data.spans)]
        return (self.ids, self.classes) == (data.ids, data.manifest.classes) and all(
            np.array_equal(column, vars(theirs)[name])
            for ours, theirs in tables
            for name, column in vars(ours).items()
            if name not in ("shard", "offset")
        )

    def files(
        self, folder: Path, before: Manifest, elsewhere: Mapping[int, Shard] | None = None
    ) -> tuple[bytes, dict[str, bytes]]:
        """The manifest, and the tables that `before` lacks, by name.

        The shards that `before` lacks lie in `folder`, but for those that are `elsewhere`.
        """
        checksums, new = {}, {}
        for table, content in self._tables().items():
            name, checksum = before.file_of(table), xxhash.xxh3_64_hexdigest(content)
            if before.checksums.get(name) != checksum:
                # An old table stays in use until the manifest is replaced.
                name = table.replace(".", f"-{checksum}.") if before.checksums else table
                new[name] = content
            checksums[name] = checksum
        known = {**dict(enumerate(before.shards)), **(elsewhere or {})}
        shards = [
            known.get(n)
            or Shard(
                name=(name := shard_name(n)), size=(folder / name).stat().st_size, videos=count
            )
            for n, count in enumerate(np.bincount(self.index.shard).tolist())
        ]
        after = {"classes": self.classes, "shards": shards, "checksums": checksums}
        return before.model_copy(update=after).model_dump_json(indent=1).encode(), new

    def _tables(self) -> dict[str, bytes]:
        tables = {
            names.IDS: orjson.dumps(self.ids),
            names.INDEX: safetensors.numpy.save(vars(self.index)),
            names.LABELS: safetensors.numpy.save(vars(self.labels)),
        }
        if len(self.spans.video):
            tables[names.SPANS] = safetensors.numpy.save(vars(self.spans))
        if self.withheld:
            tables[names.WITHHELD] = orjson.dumps(sorted(self.withheld))
        return tables


def shard_name(number: int) -> str:
    return f"shard-{number:06d}.tar"


def joined(parts: Sequence[Index]) -> Index:
    return Index(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
