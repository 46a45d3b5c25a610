"""Annotations in the forms that people have, one module for each."""

import logging
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Set
from dataclasses import replace
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import activitynet, framewise, label_studio, spreadsheet, thumos
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.text import read_json
from dist_sstal.segments import Actions

__all__ = ["Entry", "classes_of", "read_annotations"]

MAX_CLASSES = 10_000
_AMBIGUOUS = "Ambiguous"  # THUMOS14's mark for spans that its annotators could not decide
_log = logging.getLogger(__name__)


def read_annotations(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    fps: float | None = None,
    background: Collection[str] | None = None,
) -> dict[str, Entry]:
    """Each video's entry, with times in seconds. `fps` is for the forms that count frames."""
    if columns and (path.is_dir() or path.suffix.lower() == ".json"):
        raise UserError(f"--columns is for tables, and {path} is not one. Leave it out.")
    if path.is_dir():
        files = thumos.class_files(path)
        entries = thumos.read(files) if files else framewise.read(path, fps, background)
    elif path.suffix.lower() != ".json":
        entries = spreadsheet.read(path, columns or {})
    elif isinstance(content := read_json(path), list):
        entries = label_studio.read(path, content, fps)
    else:
        entries = activitynet.read(path, content)
    entries = _without_ambiguous(entries)
    _check_classes(path, classes_of(entries))
    return entries


def classes_of(entries: Mapping[str, Entry]) -> set[str]:
    return {label for entry in entries.values() for label in entry.actions.labels}


def _without_ambiguous(entries: dict[str, Entry]) -> dict[str, Entry]:
    """A video with nothing else goes too: it is not known to be background."""
    kept, spans = {}, 0
    for video, entry in entries.items():
        labels = entry.actions.labels
        rows = [row for row, label in enumerate(labels) if label != _AMBIGUOUS]
        spans += len(labels) - len(rows)
        if len(rows) == len(labels):
            kept[video] = entry
        elif rows:
            actions = Actions(entry.actions.segments[rows], [labels[row] for row in rows])
            kept[video] = replace(entry, actions=actions)
    if spans:
        _log.warning(f"{_AMBIGUOUS} is not a class; its {spans:,} spans are left out.")
    return kept


def _check_classes(path: Path, classes: set[str]) -> None:
    if not classes:
        raise UserError(f"{path} annotates no action. Check that it is the right file.")
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"{path} has {len(classes):,} classes, over the limit of {MAX_CLASSES:,}. "
            "Check that its labels are class names."
        )
    warn_of_look_alikes(classes)


def warn_of_look_alikes(classes: set[str], known: Set[str] = frozenset()) -> None:
    """Name the classes that may be one, unless all their spellings are `known`."""
    spellings = defaultdict(list)
    for name in sorted(classes):
        plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").rstrip(".,;")
        spellings["".join(plain.split())].append(name)
    for names in spellings.values():
        if len(names) > 1 and not known >= {*names}:
            listed = " and ".join(map(repr, names))
            _log.warning(f"{listed} are different classes; spell alike to merge them.")
