"""Annotations in the forms that people have, one module for each."""

from collections.abc import Collection, Mapping
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import (
    activitynet,
    framewise,
    in_memory,
    label_studio,
    spreadsheet,
    thumos,
)
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.annotations.tidying import classes_of, tidied, warn_of_look_alikes
from dist_sstal.formats.text import read_json

__all__ = [
    "Entry",
    "annotations_in_memory",
    "classes_of",
    "read_annotations",
    "warn_of_look_alikes",
]


def read_annotations(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    fps: float | None = None,
    background: Collection[str] | None = None,
    tiers: Collection[str] = (),
    point_seconds: float | None = None,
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
    return tidied(entries, path, point_seconds)


def annotations_in_memory(given: object, point_seconds: float | None = None) -> dict[str, Entry]:
    return tidied(in_memory.read(given), "annotations", point_seconds)
