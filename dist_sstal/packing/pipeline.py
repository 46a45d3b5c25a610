"""Joining annotations with features into packed data, new or existing."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry, classes_of
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.packing.channels import Channels, choose_channels
from dist_sstal.packing.conversion import Conversion
from dist_sstal.packing.labels import relabel, times
from dist_sstal.packing.long_actions import with_pooling
from dist_sstal.packing.out_folder import PackFolder, Part
from dist_sstal.packing.plan import Plan
from dist_sstal.packing.time_base import Extraction
from dist_sstal.packing.workers import pack_shards
from dist_sstal.store.cautions import cautions
from dist_sstal.store.contents import Contents, joined
from dist_sstal.store.manifest import Index, Manifest
from dist_sstal.store.reader import PackedData
from dist_sstal.store.summary import summary


@dataclass(frozen=True)
class Options:
    channels: Channels
    pool: int | None
    float16: bool
    workers: int | None
    shard_bytes: int
    replace_labels: bool
    new_classes: Collection[str]
    holdout: bool  # the subsets were drawn, and did not come with the annotations


def write(plan: Plan, folder: PackFolder, extraction: Extraction, options: Options) -> str:
    """Pack the videos, or find that `folder` already holds just them. Returns a summary."""
    old, ids = folder.old, [item.id for item in plan.items]
    other = UserError(
        f"{folder.path} holds other packed data. Choose another --out, or add to it with --update."
    )
    if old and old.ids != ids:
        raise other
    conversion, left_out = choose_channels(
        plan.items, extraction, options.channels, options.float16
    )
    conversion = with_pooling(conversion, plan.items, options.pool)
    target = None if old else folder
    parts = pack_shards(plan.items, conversion, target, options.workers, options.shard_bytes)
    entries, index = [item.entry for item in plan.items], joined([part.index for part in parts])
    confirmed = extraction.stride_is_known or conversion.layout.rate
    unconfirmed = not confirmed and not any(entry.duration for entry in entries)
    contents, notes = _contents(ids, index, entries, plan, options, unconfirmed)
    blank = conversion.blank_manifest()
    if not old:
        folder.publish(contents.counted(), blank, parts)
    elif not _holds(old, contents) or not _same_rows(old.manifest, blank):
        raise other
    if left_out:
        listed = some_of([f"{name} ({why})" for name, why in left_out.items()], 20)
        notes.insert(0, f"These columns are no channels: {listed}. --channels chooses others.")
    heading = f"{'Already packed' if old else 'Packed'} {folder.path}"
    return _summary(heading, blank, contents, plan, parts, notes)


def update(plan: Plan, folder: PackFolder, extraction: Extraction, options: Options) -> str:
    """Add the plan's videos and labels to the data in `folder`. Returns a summary."""
    old = folder.old
    assert old is not None
    conversion = _as_before(old, extraction, options)
    classes = classes_of({video: entry for video, (_, entry) in plan.annotated.items()})
    relabel.check_new_classes(old, classes, options.new_classes)
    index, entries, changes = relabel.relabeled(
        old, plan.annotated, extraction, options.replace_labels
    )
    packed_as = match_ids([item.id for item in plan.items], old.ids)
    new = [item for item in plan.items if item.id not in packed_as]
    if known := [item for item in plan.items if item.id in packed_as]:
        number = {name: video for video, name in enumerate(old.ids)}
        at_own_rate = [
            replace(item, entry=Entry(item.entry.actions, fps=float(old.index.fps[video])))
            for item in known
            for video in [number[packed_as[item.id]]]
        ]
        found = joined(
            [p.index for p in pack_shards(at_own_rate, conversion, None, options.workers)]
        )
        relabel.check_same_features(old, [packed_as[item.id] for item in known], found)
    parts = pack_shards(new, conversion, folder, options.workers, options.shard_bytes)
    ids, index = [*old.ids, *(item.id for item in new)], joined([index, *(p.index for p in parts)])
    entries += [item.entry for item in new]
    contents, notes = _contents(ids, index, entries, plan, options)
    folder.publish(stored := contents.counted(), old.manifest, parts)
    for verb, names in {
        "New classes": {*stored.classes} - {*old.manifest.classes},
        "Classes that no video shows any more": {*old.manifest.classes} - {*stored.classes},
    }.items():
        changes += [f"{verb}: {some_of(sorted(names), 20)}."] if names else []
    heading = f"Updated {folder.path} with {len(new):,} new videos"
    return _summary(heading, old.manifest, contents, plan, parts, changes + notes)


def _as_before(old: PackedData, extraction: Extraction, options: Options) -> Conversion:
    layout = old.manifest.layout
    width = old.manifest.channels // layout.statistics
    given = tuple(options.channels) if isinstance(options.channels, Sequence) else options.channels
    if given not in (None, width, layout.names):
        has = some_of(layout.names, 12) if layout.names else width
        raise UserError(f"--channels: {old.folder} has {has}. Leave it out.")
    if options.pool not in (None, layout.pool):
        raise UserError(f"--pool {options.pool}: {old.folder} has {layout.pool}. Leave it out.")
    return Conversion(extraction, layout, width, options.float16)


def _contents(
    ids: list[str],
    index: Index,
    entries: list[Entry],
    plan: Plan,
    options: Options,
    unconfirmed: bool = False,
) -> tuple[Contents, list[str]]:
    """The tables, once the times of the newly annotated videos make sense."""
    annotated = match_ids(ids, plan.annotated)
    contents = Contents.of(ids, index, entries, plan.withheld)
    times.check_frame_rate(contents, entries)
    times.check_within_videos(contents, annotated)
    if unconfirmed:
        times.check_reach_ends(contents)
    # A set that states its own subsets and durations is a finished one, as published sets are.
    unfinished = {
        video
        for video, given in annotated.items()
        for _, entry in [plan.annotated[given]]
        if options.holdout or not (entry.subset and entry.duration)
    }
    entries, notes = times.marked_where_they_stop(contents, entries, unfinished)
    return Contents.of(ids, index, entries, plan.withheld) if notes else contents, notes


def _holds(old: PackedData, contents: Contents) -> bool:
    """Format 1 also stored the instances that count for nothing."""
    return contents.counted().same_as(old) or contents.same_as(old)


def _same_rows(one: Manifest, other: Manifest) -> bool:
    facts = ("stride", "window", "channels", "extractor")
    return all(getattr(one, fact) == getattr(other, fact) for fact in facts) and (
        one.layout.names in (None, other.layout.names)
    )


def _summary(
    heading: str,
    manifest: Manifest,
    contents: Contents,
    plan: Plan,
    parts: list[Part],
    notes: list[str],
) -> str:
    counts = sum((part.remarks for part in parts), Counter(plan.counts))
    return "\n".join([*summary(heading, manifest, contents, counts), *notes, *cautions(contents)])
