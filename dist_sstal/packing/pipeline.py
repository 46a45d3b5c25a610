"""Joining annotations with feature files into packed data, new or existing."""

from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.packing.out_folder import PackFolder
from dist_sstal.packing.plan import Item, Plan
from dist_sstal.packing.relabel import check_same_features, relabeled
from dist_sstal.packing.time_base import Extraction
from dist_sstal.packing.workers import Conversion, pack_shards
from dist_sstal.store.contents import Contents, joined
from dist_sstal.store.manifest import Manifest
from dist_sstal.store.summary import summary

_LAYOUT_SAMPLE = 16  # files


@dataclass(frozen=True)
class Options:
    channels: int | None
    float16: bool
    workers: int | None
    shard_bytes: int


def write(plan: Plan, folder: PackFolder, extraction: Extraction, options: Options) -> str:
    """Pack the videos, or find that `folder` already holds just them. Returns a summary."""
    old, ids = folder.old, [item.id for item in plan.items]
    other = UserError(
        f"{folder.path} holds other packed data. Choose another --out, or add to it with --update."
    )
    if old and old.ids != ids:
        raise other
    _check_rates(plan.items, extraction)
    conversion = _conversion(plan.items, extraction, options)
    target = None if old else folder
    parts = pack_shards(plan.items, conversion, target, options.workers, options.shard_bytes)
    contents = Contents.of(ids, joined(parts), [item.entry for item in plan.items])
    _check_times(contents, plan.annotated)
    blank = Manifest.blank(
        stride=extraction.stride,
        window=extraction.window,
        extractor=extraction.extractor,
        channels=conversion.channels,
    )
    if not old:
        folder.publish(*contents.files(folder.path, blank))
    elif not contents.same_as(old) or Manifest.blank(**dict(old.manifest)) != blank:
        raise other
    too_large = int((contents.index.itemsize > 2).sum()) if options.float16 else 0
    heading = f"{'Already packed' if old else 'Packed'} {folder.path}"
    counts = plan.counts + Counter({"too large": too_large})
    return "\n".join(summary(heading, blank, contents, counts))


def update(
    plan: Plan, folder: PackFolder, extraction: Extraction, options: Options, replace_labels: bool
) -> str:
    """Add the plan's videos and labels to the data in `folder`. Returns a summary."""
    old = folder.old
    assert old is not None
    index, entries = relabeled(old, plan.annotated, extraction, replace_labels)
    packed_as = match_ids([item.id for item in plan.items], old.ids)
    new = [item for item in plan.items if item.id not in packed_as]
    known = [item for item in plan.items if item.id in packed_as]
    _check_rates(new, extraction)
    if options.channels not in (None, channels := old.manifest.channels):
        raise UserError(
            f"--channels {options.channels}: {old.folder} has {channels}. Leave it out."
        )
    conversion = _conversion(plan.items, extraction, replace(options, channels=channels))
    if known:
        any_clock = replace(conversion, extraction=Extraction(1, 1, fps=1, stretch=True))
        found = pack_shards(known, any_clock, None, options.workers)
        check_same_features(old, [packed_as[item.id] for item in known], joined(found))
    parts = pack_shards(new, conversion, folder, options.workers, options.shard_bytes)
    entries += [item.entry for item in new]
    contents = Contents.of([*old.ids, *(item.id for item in new)], joined([index, *parts]), entries)
    _check_times(contents, annotated=match_ids(contents.ids, plan.annotated))
    folder.publish(*contents.files(folder.path, old.manifest))
    too_large = sum(int((part.itemsize > 2).sum()) for part in parts) if options.float16 else 0
    counts = plan.counts + Counter({"too large": too_large})
    heading = f"Updated {folder.path} with {len(new):,} new videos"
    return "\n".join(summary(heading, old.manifest, contents, counts))


def _conversion(items: list[Item], extraction: Extraction, options: Options) -> Conversion:
    sample = [(i.source, i.entry) for i in items[:: max(1, len(items) // _LAYOUT_SAMPLE)]]
    return Conversion(extraction, *extraction.layout(sample, options.channels), options.float16)


def _check_rates(items: list[Item], extraction: Extraction) -> None:
    if unknown := [item.id for item in items if not extraction.knows_fps(item.entry)]:
        raise UserError(f"No frame rate is stated for {some_of(unknown)}. Give it with --fps.")


def _check_times(contents: Contents, annotated: Container[str]) -> None:
    """Published files have a few actions outside their videos; many mean a wrong time base."""
    owners, starts = contents.labels.owners, contents.labels.segments[:, 0]
    given = np.array([name in annotated for name in contents.ids])[owners]
    outside = np.flatnonzero(given & (starts >= contents.index.duration[owners]))
    count, total = len(outside), int(given.sum())
    if count > max(2, total / 10) or count > total / 2:
        video, start = owners[outside[-1]], starts[outside[-1]]
        raise UserError(
            f"{count:,} of {total:,} instances start after their video ends: {contents.ids[video]} "
            f"lasts {contents.index.duration[video]:g} s, one is at {start:g} s. "
            "Check --stride and --fps, and that times are seconds, not frames or milliseconds."
        )
