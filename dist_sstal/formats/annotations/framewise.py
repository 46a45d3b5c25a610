"""Text files that label one video frame by frame, as in action segmentation."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.annotations.naming import recording_of
from dist_sstal.formats.annotations.reading import Reading, within_limit
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.sheets import Sheet
from dist_sstal.formats.tables import HEADINGS, plain, table_of
from dist_sstal.formats.text import clean, read_lines

# What GTEA, Breakfast and 50 Salads call the frames outside any action.
BACKGROUND = ("background", "SIL", "action_start", "action_end")
_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})\s+(\S[^\t]*)")
_NUMBERED = {"frame": ["frame(id|index|number)?"], "label": ["phase|step", *HEADINGS["label"]]}
_NUMBER = re.compile(r"(?<![^\s,;|])-?\d[\d.:]*(?![^\s,;|])")


def has_names(sheet: Sheet, _reading: Reading) -> bool:
    """One class name a line. Its sign is that neighbouring frames share their name."""
    if sheet.path.suffix.lower() != ".txt":
        return False
    lines = [line for line in _lines(sheet) if line]
    are_names = all(min(line) >= " " and len(_NUMBER.findall(line)) < 2 for line in {*lines})
    return are_names and any(one == other for one, other in pairwise(lines))


def read_names(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    runs, frame = [], 0
    for label, run in groupby(_lines(sheet)):
        if not label:
            raise UserError(f"{sheet}, line {frame + 1} is empty. Give every frame a label.")
        runs.append((label, frame, frame := frame + len([*run])))
    if runs[0][2] == 1 and plain(runs[0][0]) in ("label", "labels", "class"):  # a heading
        runs = [(label, first - 1, stop - 1) for label, first, stop in runs[1:]]
    return _entry(sheet, runs, reading)


def has_ranges(sheet: Sheet, _reading: Reading) -> bool:
    """Breakfast's `FIRST-LAST label`, with frames from 1."""
    return bool(sheet.early and _RANGE.fullmatch(sheet.early[0].cells[0]))


def read_ranges(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    runs, end = [], 0
    for number, line in enumerate(_lines(sheet), 1):
        if not line:
            continue
        # Only ranges that follow one another from 1 are sure to be frames.
        if not (parts := _RANGE.fullmatch(line)) or not int(parts[2]) >= int(parts[1]) == end + 1:
            raise UserError(
                f"{sheet} seems to hold ranges of frames, as Breakfast's files do, but line "
                f"{number} is {line!r:.60}. Write {end + 1}-LAST LABEL there, or make a table "
                "video,start,end,label in seconds."
            )
        runs.append((parts[3], end, end := int(parts[2])))
    return _entry(sheet, runs, reading)


def has_numbered_frames(sheet: Sheet, _reading: Reading) -> bool:
    """Cholec80's two columns: a frame's number from 0, and its phase."""
    return any(
        len(cells) == 2
        and re.fullmatch(_NUMBERED["frame"][0], plain(cells[0]))
        and re.fullmatch("|".join(_NUMBERED["label"]), plain(cells[1]))
        for _, cells, _ in sheet.early
    )


def read_numbered_frames(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    table = table_of(sheet, ["frame", "label"], headings=_NUMBERED)
    frames = [table.number(row, "frame") for row in table.rows]
    step = frames[1] - frames[0] if len(frames) > 1 else 1
    for number, row in enumerate(table.rows):
        if frames[0] not in (0, 1) or step <= 0 or frames[number] != frames[0] + number * step:
            raise table.error(
                row, "number the frames from 0 or 1 in equal steps, leaving none out."
            )
    runs, frame = [], 0.0
    for label, run in groupby(table.name(row, "label") for row in table.rows):
        runs.append((label, frame, frame := frame + step * len([*run])))
    return _entry(sheet, runs, reading, exact=step == 1)


def _lines(sheet: Sheet) -> list[str]:
    return [*map(clean, read_lines(sheet.path))]


def _entry(
    sheet: Sheet, runs: Iterable[tuple[str, float, float]], reading: Reading, exact: bool = True
) -> dict[str, Entry]:
    fps = reading.frame_rate(sheet)
    background = BACKGROUND if reading.background is None else reading.background
    rows, duration = [], None
    for label, first, stop in runs:
        duration = within_limit(stop / fps, sheet)
        if label in background:
            reading.note("Read as background (see --background): {}.", label)
        else:
            rows.append((label, first / fps, duration))
    name, other_ids = recording_of(reading.relative(sheet.path))
    own_fps = None if reading.label_fps else fps
    actions, duration = from_rows(rows), duration if exact else None
    return {name: Entry(actions, fps=own_fps, duration=duration, other_ids=other_ids)}
