"""Annotations in the forms that people have, one module for each. `forms.py` lists them."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path

from dist_sstal.errors import UserError, did_you_mean, some_of
from dist_sstal.formats.annotations import in_memory, thumos
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.annotations.folder import checked_by_someone, entries_of, read_folder
from dist_sstal.formats.annotations.forms import Form, Part, read_file
from dist_sstal.formats.annotations.naming import under_known_ids
from dist_sstal.formats.annotations.reading import Reading
from dist_sstal.formats.annotations.tidying import classes_of, tidied, warn_of_look_alikes

__all__ = [
    "Entry",
    "annotations_in_memory",
    "classes_of",
    "read_annotations",
    "under_known_ids",
    "warn_of_look_alikes",
]
_ONLY_FOR = {"columns": "tables", "unit": "plain tables", "tiers": "ELAN's and VIA's files"}
_log = logging.getLogger(__name__)


def read_annotations(
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    fps: float | None = None,
    label_fps: float | None = None,
    unit: str | None = None,
    background: Collection[str] | None = None,
    tiers: Collection[str] = (),
    point_seconds: float | None = None,
    for_training: bool = False,
) -> dict[str, Entry]:
    """Each video's entry, with times in seconds. The options are `pack`'s flags."""
    reading = Reading(path, columns or {}, fps, label_fps, unit, background, tiers, for_training)
    if not path.is_dir():
        checked_by_someone([path], reading)
        parts = read_file(path, reading)
    elif files := thumos.class_files(path):
        parts = [Part(str(path), Form(thumos.read, names_paths=False), thumos.read(files))]
    else:
        parts = read_folder(path, reading)
    given = {"columns": columns, "tiers": tiers, "unit": unit not in (None, "seconds")}
    for flag, forms in _ONLY_FOR.items():
        if given[flag] and not any(flag in part.form.flags for part in parts):
            raise UserError(f"--{flag} is for {forms}, and {path} is not one. Leave it out.")
    for tier in sorted({*tiers} - reading.tiers_found):
        raise UserError(f"{path} has no tier {tier}. {did_you_mean(tier, reading.tiers_found)}")
    for sentence, things in reading.notes.items():
        _log.warning(sentence.replace("{}", some_of([*dict.fromkeys(things)])))
    return tidied(entries_of(parts), path, point_seconds, background)


def annotations_in_memory(
    given: object, point_seconds: float | None = None, background: Collection[str] | None = None
) -> dict[str, Entry]:
    return tidied(in_memory.read(given), "annotations", point_seconds, background)
