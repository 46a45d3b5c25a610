"""Giving new labels to videos that are already packed."""

import difflib
import re
from collections.abc import Collection, Mapping

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.packing.labels.changes import overlaid
from dist_sstal.packing.time_base import Extraction
from dist_sstal.store.manifest import Index, Role
from dist_sstal.store.reader import PackedData

_ALIKE = 0.75  # difflib's ratio; one slip in a name of four letters


def relabeled(
    old: PackedData,
    annotated: Mapping[str, tuple[Role, Entry]],
    extraction: Extraction,
    replace_labels: bool,
) -> tuple[Index, list[Entry], list[str]]:
    """The old videos with the entries that name them applied, and a line for each change."""
    index = Index(*(column.copy() for column in vars(old.index).values()))
    entries = [
        Entry(old.actions(video), ignored=old.ignored(video), stretches=old.stretches(video))
        for video in range(len(old.ids))
    ]
    number = {name: video for video, name in enumerate(old.ids)}
    moved, changed = [], []
    for given, name in sorted(match_ids(annotated, old.ids).items()):
        video, (role, entry) = number[name], annotated[given]
        if index.role[video] == Role.UNLABELED:
            index.role[video], entries[video] = role, entry
        else:
            entries[video], changes = overlaid(entries[video], entry)
            moved += [name] if entry.subset and index.role[video] != role else []
            changed += [f"{name} {changes}."] if changes else []
        if entry.duration or entry.fps not in (None, index.fps[video]):
            own = extraction.of_packed(old, video)
            clock = own.clock(f"{name} in {old.folder}", entry, int(index.rows[video]))
            if entry.duration or clock[0] != index.fps[video]:
                index.fps[video], index.duration[video] = clock
    if moved:
        raise UserError(
            f"{some_of(moved)} would move between training and evaluation in {old.folder}. "
            "Keep their subsets, or pack into another --out."
        )
    if changed and not replace_labels:
        raise UserError(
            f"{len(changed):,} videos already have other labels in {old.folder}: "
            f"{' '.join(changed[:5])} To add to a video, mark the new part with a row labelled "
            "[labeled]. To make these changes, pass --replace_labels."
        )
    return index, entries, changed


def check_new_classes(old: PackedData, classes: set[str], allowed: Collection[str]) -> None:
    """Refuse a new class that may be a slip for an old one. Numbered ones are no slips."""
    known = {_plain(name): name for name in old.manifest.classes}
    slips = {}
    for name in sorted(classes - {*old.manifest.classes, *allowed}):
        own = _plain(name)
        others = [o for o in known if o == own or re.sub(r"\d", "", o) != re.sub(r"\d", "", own)]
        if nearest := difflib.get_close_matches(own, others, 1, _ALIKE):
            slips[name] = known[nearest[0]]
    if slips:
        pairs = some_of([f"{new!r} is much like {before!r}" for new, before in slips.items()], 20)
        raise UserError(
            f"A class that is new to {old.folder} may be a slip: {pairs}. Mend its spelling or, "
            f"if it is another class, pass --new_classes {','.join(slips)!r}."
        )


def check_same_features(old: PackedData, names: list[str], found: Index) -> None:
    """Refuse files that differ from what is packed under their `names`."""
    number = {name: video for video, name in enumerate(old.ids)}
    stored = old.index.checksum[[number[name] for name in names]]
    if other := [names[at] for at in np.flatnonzero(stored != found.checksum)]:
        raise UserError(
            f"{some_of(other)} are in {old.folder} with other features. Give new videos new ids, "
            "repeat --float16 if it was given then, or pack into another --out."
        )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold()) or name
