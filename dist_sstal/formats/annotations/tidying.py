"""The rules that hold for annotations of every form, once they are read."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from itertools import compress

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations.entry import NO_LABEL, Entry, merged
from dist_sstal.formats.id_lists import spellings
from dist_sstal.formats.instances import counted_labels, taken
from dist_sstal.formats.stretches import LABELED, is_mark, touching, union
from dist_sstal.segments import length

MAX_CLASSES = 10_000
# Labels that are neither a class nor background. THUMOS14 marks its doubtful spans Ambiguous.
_UNSURE = {"Ambiguous": "Ambiguous spans", NO_LABEL: "spans without a label"}
_log = logging.getLogger(__name__)


def tidied(
    entries: dict[str, Entry],
    source: object,
    point_seconds: float | None,
    background: Collection[str] | None,
) -> dict[str, Entry]:
    entries = {
        video: merged([entries[name] for name in names], f"{source}, video {video}")
        for video, names in spellings(entries).items()
    }
    if background:
        entries = {video: _without(entry, background) for video, entry in entries.items()}
    entries = _with_stretches(entries, source)
    if {label for entry in entries.values() for label in entry.actions.labels} == {NO_LABEL}:
        raise UserError(f"{source} has only spans without a label. Give each its class.")
    for label, spans in _UNSURE.items():
        entries = _with_ignored(entries, label, spans)
    if point_seconds:
        entries = {video: _widened(entry, point_seconds) for video, entry in entries.items()}
    classes = classes_of(entries)
    if points := _describe_points(entries, classes):
        if not classes:
            raise UserError(f"{source} has nothing but {points}")
        _log.warning(f"Left out: {points}")
    # A stretch in which nothing happens is news too, for `pack --update`.
    if classes or all(entry.stretches is None for entry in entries.values()):
        _check_classes(source, classes)
    return entries


def classes_of(entries: Mapping[str, Entry]) -> set[str]:
    return {label for entry in entries.values() for label in counted_labels(entry.actions)}


def _with_stretches(entries: dict[str, Entry], source: object) -> dict[str, Entry]:
    """The marks of stretches become stretches, and the actions outside them go."""
    entries, outside = dict(entries), Counter[str]()
    for video, entry in entries.items():
        marks = np.array([is_mark(label) for label in entry.actions.labels], bool)
        if not marks.any():
            continue
        spans = entry.actions.segments[marks]
        for start, end in spans[length(spans) <= 0]:
            raise UserError(
                f"{source}, video {video}: {LABELED} runs from {start:g} to {end:g} s. "
                "Make it span the stretch in which every action is marked."
            )
        stretches = union(spans)
        inside = touching(taken(entry.actions, ~marks), stretches)
        outside[video] = len(marks) - len(spans) - len(inside)
        entries[video] = replace(entry, actions=inside, stretches=stretches)
    if outside := +outside:
        _log.warning(
            f"Left out: {outside.total():,} actions outside the {LABELED} stretches of "
            f"{some_of([*outside])}. To keep them, extend the stretches."
        )
    return entries


def _with_ignored(entries: dict[str, Entry], label: str, spans: str) -> dict[str, Entry]:
    """A video with nothing but that label goes: it is not known to be background."""
    kept, count = {}, 0
    for video, entry in entries.items():
        if label not in entry.actions.labels:
            kept[video] = entry
            continue
        unsure = np.array([own == label for own in entry.actions.labels])
        count += int(unsure.sum())
        if not unsure.all() or entry.stretches is not None:
            ignored = np.concatenate([entry.ignored, entry.actions.segments[unsure]])
            ignored = ignored[length(ignored) > 0]
            kept[video] = replace(entry, actions=taken(entry.actions, ~unsure), ignored=ignored)
    if count:
        _log.warning(f"{count:,} {spans} are neither a class nor background.")
    return kept


def _without(entry: Entry, labels: Collection[str]) -> Entry:
    kept = np.array([label not in labels for label in entry.actions.labels], bool)
    return replace(entry, actions=taken(entry.actions, kept))


def _widened(entry: Entry, seconds: float) -> Entry:
    """Each point event as a span around its moment, within the video."""
    segments = entry.actions.segments.copy()
    points = length(segments) == 0
    segments[points] = (segments[points] + [-seconds / 2, seconds / 2]).clip(0, entry.duration)
    return replace(entry, actions=replace(entry.actions, segments=segments))


def _describe_points(entries: Mapping[str, Entry], classes: set[str]) -> str | None:
    points: Counter[str] = Counter()
    for entry in entries.values():
        points.update(compress(entry.actions.labels, length(entry.actions.segments) == 0))
    if not points:
        return None
    names = sorted(points, key=lambda name: (name in classes, name))
    listed = [f"{'' if name in classes else 'all '}{points[name]:,} of {name}" for name in names]
    return (
        f"{points.total():,} point events, which end where they start: {some_of(listed, 10)}. "
        "To make them actions, give their length with --point_seconds."
    )


def _check_classes(source: object, classes: set[str]) -> None:
    if not classes:
        raise UserError(f"{source} annotates no action. Check that it is the right file.")
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{source} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that its labels are class names."
        )
    warn_of_look_alikes(classes)


def warn_of_look_alikes(classes: set[str], known: Set[str] = frozenset()) -> None:
    """Name the classes that may be one, unless all their spellings are `known`."""
    alike = defaultdict(list)
    for name in sorted(classes):
        plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".,;")
        alike["".join(plain.split())].append(name)
    for names in alike.values():
        if len(names) > 1 and not known >= {*names}:
            listed = " and ".join(map(repr, names))
            _log.warning(f"{listed} are different classes; spell alike to merge them.")
