"""Giving new labels to videos that are already packed."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.packing.time_base import Extraction
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Index, Role
from dist_sstal.store.reader import PackedData


def relabeled(
    old: PackedData,
    annotated: Mapping[str, tuple[Role, Entry]],
    extraction: Extraction,
    replace_labels: bool,
) -> tuple[Index, list[Entry]]:
    """The index and actions of the old videos, with the entries that name them applied."""
    index = Index(*(column.copy() for column in vars(old.index).values()))
    entries = [
        Entry(old.actions(v), ignored=old.ignored(v), stretches=old.stretches(v))
        for v in range(len(old.ids))
    ]
    number = {name: video for video, name in enumerate(old.ids)}
    moved, changed = [], []
    for given, name in sorted(match_ids(annotated, old.ids).items()):
        video, (role, entry) = number[name], annotated[given]
        if index.role[video] == Role.UNLABELED:
            index.role[video] = role
        elif entry.subset and index.role[video] != role:
            moved.append(name)
        elif _rows(entries[video].actions) != _rows(entry.actions):
            changed.append(name)
        entries[video] = entry
        if entry.duration or entry.fps not in (None, index.fps[video]):
            own_rate = replace(extraction, fps=float(index.fps[video]))
            clock = own_rate.clock(f"{name} in {old.folder}", entry, int(index.rows[video]))
            index.fps[video], index.duration[video] = clock
    if moved:
        raise UserError(
            f"{some_of(moved)} would move between training and evaluation in {old.folder}. "
            "Keep their subsets (drop --holdout, or give it a file), or pack into another --out."
        )
    if changed and not replace_labels:
        raise UserError(
            f"{some_of(changed)} already have other labels in {old.folder}. "
            "Leave them out of the annotations, or pass --replace_labels."
        )
    return index, entries


def check_same_features(old: PackedData, names: list[str], found: Index) -> None:
    """Refuse files that differ from what is packed under their `names`."""
    number = {name: video for video, name in enumerate(old.ids)}
    stored = old.index.checksum[[number[name] for name in names]]
    if other := [names[at] for at in np.flatnonzero(stored != found.checksum)]:
        raise UserError(
            f"{some_of(other)} are in {old.folder} with other features. Give new videos new ids, "
            "repeat --float16 if it was given then, or pack into another --out."
        )


def _rows(actions: Actions) -> list[tuple[str, list[float]]]:
    return sorted(zip(actions.labels, actions.segments.tolist(), strict=True))
