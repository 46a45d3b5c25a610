"""Telling the forms apart. Each has a sign of its own, and no form takes whatever is left."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import activitynet, framewise, refusals, spreadsheet
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.annotations.labeling_tools import (
    audacity,
    boris,
    elan,
    label_studio,
    raven,
    via,
)
from dist_sstal.formats.annotations.reading import TABLE_TO_MAKE, Reading
from dist_sstal.formats.sheets import WORKBOOKS, Sheet, sheets_of
from dist_sstal.formats.text import read_json

ENDINGS = (".eaf", ".json", ".txt", ".csv", ".tsv", *WORKBOOKS)


class UnknownFormError(UserError):
    """A file that shows the sign of no form."""


@dataclass(frozen=True)
class Form:
    read: Callable[..., dict[str, Entry]]
    flags: tuple[str, ...] = ()  # of those that only some forms take
    names_paths: bool = True  # its keys are paths, not ids as the user gave them


class Part(NamedTuple):
    """What one file, or one sheet, says."""

    source: str
    form: Form
    entries: dict[str, Entry]


_ELAN = Form(elan.read, ("tiers",))
_JSON_FORMS = (
    (label_studio.recognises, Form(label_studio.read, ("unit",))),
    (via.recognises, Form(via.read, ("tiers",))),
    (activitynet.recognises, Form(activitynet.read, names_paths=False)),
)
_SHEET_FORMS = (
    (raven.recognises, Form(raven.read, ("columns",))),
    (boris.recognises, Form(boris.read, ("columns",))),
    (spreadsheet.names_videos, Form(spreadsheet.read, ("columns", "unit"), names_paths=False)),
    (spreadsheet.is_of_one_video, Form(spreadsheet.read_of_one_video, ("columns", "unit"))),
    (audacity.recognises, Form(audacity.read)),
    (framewise.has_ranges, Form(framewise.read_ranges)),
    (framewise.has_numbered_frames, Form(framewise.read_numbered_frames)),
    (framewise.has_names, Form(framewise.read_names)),
)


def read_file(path: Path, reading: Reading) -> list[Part]:
    refusals.refuse_by_ending(path)
    if path.suffix.lower() == ".eaf":
        return [Part(str(path), _ELAN, elan.read(path, reading))]
    if path.suffix.lower() == ".json":
        return [_read_json(path, read_json(path), reading)]
    sheets = sheets_of(path)
    forms = [next((f for sign, f in _SHEET_FORMS if sign(s, reading)), None) for s in sheets]
    if not any(forms):
        raise UnknownFormError(_why_unknown(sheets[0], reading))
    parts = []
    for sheet, form in zip(sheets, forms, strict=True):
        if form:
            parts.append(Part(str(sheet), form, form.read(sheet, reading)))
        else:
            reading.note("Passed over, since they hold no table of actions: {}.", sheet)
    return parts


def _read_json(path: Path, content: Any, reading: Reading) -> Part:
    for sign, form in _JSON_FORMS:
        if sign(content):
            return Part(str(path), form, form.read(path, content, reading))
    raise UnknownFormError(
        refusals.describe_json(path, content)
        or f"{path} holds no annotations of ActivityNet, Label Studio or VIA 3. {TABLE_TO_MAKE}"
    )


def _why_unknown(sheet: Sheet, reading: Reading) -> str:
    return (
        refusals.describe_sheet(sheet)
        or spreadsheet.missing_column(sheet, reading)
        or f"{sheet} is in no form that can be read. {TABLE_TO_MAKE}"
    )
