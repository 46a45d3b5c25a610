"""Tables with a header, as spreadsheets save them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from dist_sstal.errors import UserError, did_you_mean, some_of
from dist_sstal.formats.sheets import Record, Sheet, sheets_of
from dist_sstal.formats.text import MAX_SECONDS, clean

# The headings of each field as patterns, in lower case and without spaces or punctuation.
# Later patterns count only where no heading matches an earlier one.
type Headings = Mapping[str, Sequence[str]]
_START, _END = "(t?start|begin|onset|from)(time(stamp)?)?", "(t?end|stop|offset|to)(time(stamp)?)?"
_SECONDS, _OTHER_UNITS = "(s|secs?|seconds)?", "(ms|msec|milliseconds|frames?)"
HEADINGS: Headings = {
    "video": [
        "video",
        "video(id|name|file)|(media)?file(name|path)?|clip(id|name)?|recording(id)?",
    ],
    "start": ["start", _START + _SECONDS, f"{_START}{_OTHER_UNITS}|firstframe|framestart"],
    "end": ["end", _END + _SECONDS, f"{_END}{_OTHER_UNITS}|lastframe|frameend"],
    "label": ["label", "(label|class|action|activity|behaviou?r|category|event|type)(name|label)?"],
    "score": ["score", "confidence"],
    "group": ["group", "subject|animal|person|participant"],
    "subset": ["subset", "split"],
    "fps": ["fps", "framerate"],
    "video_duration": [f"videoduration{_SECONDS}"],
}
_NUMERIC = ("start", "end", "time", "score", "fps", "video_duration")
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,]\d{3})+")
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,4}):([0-5]?\d(?:[.,]\d+)?)")


def as_text(name: str) -> str:
    """`name` as a cell that no spreadsheet runs as a formula. `Table.name` undoes it."""
    return f"'{name}" if _FORMULA.match(name) else name


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by field; only those that are filled in


@dataclass(frozen=True)
class Table:
    source: Sheet
    header: Record
    headings: dict[str, str]  # of the fields that have a column
    rows: list[Row]

    def name(self, row: Row, field: str) -> str:
        if field not in row.cells:
            raise self.error(row, f"{field} is empty. Fill it in, or delete the row.")
        cell = row.cells[field]
        if min(cell) < " ":
            raise self.error(row, f"{field} is {cell!r:.60}. Remove its tabs and control signs.")
        return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell

    def number(self, row: Row, field: str) -> float:
        cell = self.name(row, field)
        if _THOUSANDS.fullmatch(cell) and ("." if self._decimal_comma else ",") in cell:
            raise self.error(
                row,
                f"{field} {cell} may be thousands or decimals. "
                "Use decimal points throughout, and no thousands separators.",
            )
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            clock = ", or a time such as 00:20:34.5" if field in ("start", "end", "time") else ""
            raise self.error(row, f"{field} is {cell!r:.60}. Write a number such as 1234.5{clock}.")
        return value

    def seconds(self, row: Row, field: str) -> float:
        if clock := _CLOCK.fullmatch(row.cells.get(field, "")):
            hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
            # Rounded, so that 01:02.3 is the very number that 62.3 is.
            return round(3600 * hours + 60 * minutes + seconds, 9)
        value = self.number(row, field)
        if abs(value) > MAX_SECONDS:
            raise self.error(row, f"{field} is {value:g}. Give seconds from the video's start.")
        return value

    def error(self, row: Row, message: str) -> UserError:
        return UserError(f"{self.source}, line {row.line}: {message}")

    @cached_property
    def _decimal_comma(self) -> bool:
        cells = (row.cells.get(field, "") for row in self.rows for field in _NUMERIC)
        # A workbook's numbers come with a decimal point, however it shows them.
        return self.source.rows is None and any(
            "," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells
        )


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Table:
    """The named fields of each row, from a text file or the one sheet that has them."""
    sheets = sheets_of(path)
    fitting = [sheet for sheet in sheets if has_columns(sheet, required, columns)]
    if len(fitting) > 1:
        titles = some_of([str(sheet.title) for sheet in fitting])
        raise UserError(
            f"{path} has such a table on the sheets {titles}. Keep one, or hide others."
        )
    return table_of((fitting or sheets)[0], required, optional, columns)


def has_columns(
    sheet: Sheet,
    fields: Sequence[str],
    columns: Mapping[str, str] | None = None,
    headings: Headings = HEADINGS,
) -> bool:
    """Whether an early row has a heading for each of `fields`."""
    return any(
        all(_places(field, record.cells, columns or {}, headings) for field in fields)
        for record in sheet.early
        if len(record.cells) >= len(fields)
    )


def table_of(
    sheet: Sheet,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    headings: Headings = HEADINGS,
) -> Table:
    """The named fields of each row. `columns` is --columns, for tables that take that flag."""
    fields = [*required, *optional]
    for field in columns or {}:
        if field not in fields:
            raise UserError(f"--columns has no field {field}. {did_you_mean(field, fields)}")

    def places(record: Record) -> dict[str, list[int]]:
        found = {field: _places(field, record.cells, columns or {}, headings) for field in fields}
        return {field: at for field, at in found.items() if at}

    if not sheet.early:
        raise UserError(f"{sheet} is empty. It needs the columns {', '.join(required)}.")
    # The header is the early row, under any delimiter, that names the most fields.
    header = max(
        sheet.early, key=lambda r: (len(places(r)), len(r.cells) > 1, -r.line, len(r.cells))
    )
    found = places(header)
    for field in [*required, *(columns or {}), *found]:
        if len(found.get(field, ())) != 1:
            fix = "" if columns is None else f", or pass --columns {field}=HEADING"
            raise UserError(
                f"{sheet} has {'several columns' if field in found else 'no column'} for {field} "
                f"among {some_of([f'{cell!r:.40}' for cell in header.cells], 12)} "
                f"(line {header.line}). Name exactly one column {field}{fix}."
            )

    table = Table(sheet, header, {field: header.cells[at] for field, [at] in found.items()}, [])
    for line, cells, delimiter in sheet.records(header.delimiter):
        if line <= header.line or cells == header.cells:
            continue
        row = Row(line, {f: cells[at] for f, [at] in found.items() if cells[at:] and cells[at]})
        if delimiter and any(cells[len(header.cells) :]):
            raise table.error(row, f"more cells than headings. Quote cells with {delimiter!r}.")
        if any("\n" in cell for cell in row.cells.values()):
            raise table.error(row, "a cell runs over several lines. Check its quotes.")
        table.rows.append(row)
    return table


@lru_cache(1 << 12)
def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", clean(heading).casefold())


def _places(
    field: str, cells: list[str], columns: Mapping[str, str], headings: Headings
) -> list[int]:
    names = [*map(plain, cells)]
    if field in columns:
        return [at for at, name in enumerate(names) if name == plain(columns[field])]
    taken = {*map(plain, columns.values())}
    for pattern in map(re.compile, headings[field]):
        if found := [at for at, n in enumerate(names) if pattern.fullmatch(n) and n not in taken]:
            return found
    return []
