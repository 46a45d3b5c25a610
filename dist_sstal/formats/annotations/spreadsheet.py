"""A table with one action a row."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry, Instance
from dist_sstal.formats.annotations.naming import recording_of
from dist_sstal.formats.annotations.reading import TABLE_TO_MAKE, Reading, within_limit
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.sheets import Sheet
from dist_sstal.formats.tables import HEADINGS, Headings, Row, Table, has_columns, plain, table_of
from dist_sstal.formats.text import read_text

_ACTION = ("label", "start", "end")
# A column called just "duration" is not among them: as often as not, it is the action's.
_FACTS = ("subset", "fps", "video_duration")
_FRAME_COUNT = "(n|num|numberof)?frames|framecount"


def names_videos(sheet: Sheet, reading: Reading) -> bool:
    return has_columns(sheet, ["video", "start", "end"], reading.columns)


def is_of_one_video(sheet: Sheet, reading: Reading) -> bool:
    """A file of a folder, a sheet of a workbook, or a file with no column that might name one."""
    alone = sheet.path == reading.root
    narrow = max((len(record.cells) for record in sheet.early), default=0) <= len(_ACTION)
    return (
        "video" not in reading.columns
        and (narrow or not alone or sheet.title is not None)
        and has_columns(sheet, _ACTION, reading.columns)
    )


def missing_column(sheet: Sheet, reading: Reading) -> str | None:
    """What keeps a sheet with some of the headings from being such a table."""
    fields = ["video", *_ACTION]
    has_content = sheet.early or (sheet.rows is None and read_text(sheet.path, 1 << 12).strip())
    if has_content and not any(has_columns(sheet, [one], reading.columns) for one in fields):
        return (
            f"{sheet} has no heading for video, start, end or label. {TABLE_TO_MAKE} If it is one, "
            "name its headings with --columns video=COL,start=COL,end=COL,label=COL."
        )
    try:
        _table(sheet, fields, reading)
    except UserError as error:
        return str(error)
    return None


def read(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    table = _table(sheet, ["video", *_ACTION], reading)
    videos = defaultdict(list)
    for row in table.rows:
        if row.cells:  # others hold only notes, in columns that are not read
            videos[table.name(row, "video")].append(row)
    clock = _Clock(table, _unit(table, reading), reading)
    entries = {video: _entry(clock, video, rows) for video, rows in videos.items()}
    # A note under the table looks just the same, so say what was understood.
    for video in (video for video in entries if not entries[video].actions):
        reading.note("Read as videos in which nothing happens: {}.", video)
    return entries


def read_of_one_video(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    table = _table(sheet, _ACTION, reading)
    name, other_ids = recording_of(reading.relative(sheet.path))
    if sheet.title is not None and sheet.path == reading.root:
        name, other_ids = f"{sheet.title}.xlsx", (name, *other_ids)
    clock = _Clock(table, _unit(table, reading), reading)
    return {name: _entry(clock, name, table.rows, other_ids)}


def _table(sheet: Sheet, required: Sequence[str], reading: Reading) -> Table:
    headings: Headings = {**HEADINGS, "frames": [_FRAME_COUNT]}
    if reading.unit not in (None, "seconds"):  # the table may have its times in both units
        headings = {**headings, **{field: HEADINGS[field][::-1] for field in ("start", "end")}}
    return table_of(sheet, required, [*_FACTS, "frames"], reading.columns, headings)


def _unit(table: Table, reading: Reading) -> str:
    if reading.unit:
        return reading.unit
    headings = [table.headings[field] for field in ("start", "end")]
    if any("frame" in plain(heading) for heading in headings) or _lengths_are_frames(table):
        raise UserError(
            f"{table.source} seems to count frames, not seconds. Pass --fps with --unit frames "
            "(the first is 1) or --unit frames0 (the first is 0). Or make a table "
            "video,start,end,label in seconds, and pass --unit seconds."
        )
    if any(plain(heading).endswith(("min", "mins", "minutes")) for heading in headings):
        raise UserError(
            f"{table.source} seems to count minutes. Give seconds, and pass --unit seconds."
        )
    in_milliseconds = {
        plain(heading).endswith(("ms", "msec", "milliseconds")) for heading in headings
    }
    if len(in_milliseconds) > 1:
        raise UserError(f"{table.source} has {' and '.join(headings)}. Give both in one unit.")
    return "milliseconds" if in_milliseconds.pop() else "seconds"


def _lengths_are_frames(table: Table) -> bool:
    """Whether a column of frame counts holds each action's end minus its start."""
    cells = (
        [row.cells.get(field, "") for field in ("start", "end", "frames")] for row in table.rows
    )
    whole = [[*map(int, own)] for own in cells if all(c.isdecimal() and len(c) < 12 for c in own)]
    return 2 * sum(frames - (end - start) in (0, 1) for start, end, frames in whole) > len(
        table.rows
    )


@dataclass(frozen=True)
class _Clock:
    table: Table
    unit: str
    reading: Reading

    def instance(self, row: Row, fps: float | None) -> Instance:
        table, label = self.table, self.table.name(row, "label")
        if self.unit == "seconds":
            return label, table.seconds(row, "start"), table.seconds(row, "end")
        start, end, rate = table.number(row, "start"), table.number(row, "end"), 1000.0
        if self.unit != "milliseconds":  # the last frame belongs to the action
            rate = self.reading.label_fps or fps or self.reading.frame_rate(table.source)
            start, end = (start - 1, end) if self.unit == "frames" else (start, end + 1)
            if start == -1 and self.unit == "frames":
                raise table.error(row, "frames count from 0 here. Pass --unit frames0.")
        place = f"{table.source}, line {row.line},"
        return label, within_limit(start / rate, place), within_limit(end / rate, place)


def _entry(clock: _Clock, video: str, rows: list[Row], other_ids: tuple[str, ...] = ()) -> Entry:
    table, facts = clock.table, dict[str, Any]()
    for row in rows:
        for field in row.cells.keys() & _FACTS:
            value = _fact(table, row, field)
            if facts.setdefault(field, value) != value:
                raise table.error(
                    row, f"{video} has {field} {value} here and {facts[field]} above. Give it one."
                )
    subset, fps, duration = map(facts.get, _FACTS)
    # A row with only the video marks it as background.
    actions = [clock.instance(row, fps) for row in rows if row.cells.keys() & _ACTION]
    return Entry(from_rows(actions), subset, fps, duration, other_ids=other_ids)


def _fact(table: Table, row: Row, field: str) -> str | float:
    if field == "subset":
        return table.name(row, field).casefold()
    value = table.number(row, field) if field == "fps" else table.seconds(row, field)
    if value <= 0:
        raise table.error(row, f"{field} is {value:g}. Give a positive number, or none.")
    return value
