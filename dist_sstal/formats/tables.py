"""Tables with a header, as spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from dist_sstal.errors import UserError, did_you_mean, some_of
from dist_sstal.formats.text import MAX_SECONDS, clean, read_lines

# Other headings of each field, in lower case and without spaces or punctuation.
_HEADINGS = {
    "video": "video(id|name|file)|file(name)?|clip(id|name)?|recording(id)?",
    "start": "(t?start|begin|onset|from)(time)?(s|secs?|seconds)?",
    "end": "(t?end|stop|offset|to)(time)?(s|secs?|seconds)?",
    "label": "(label|class|action|activity|behaviou?r|category|event|type)(name|label)?",
    "score": "confidence",
    "group": "subject|animal|person|participant",
    "subset": "split",
    "fps": "framerate",
    "video_duration": "videoduration(s|secs?|seconds)?",
}
_NUMERIC = ("start", "end", "score", "fps", "video_duration")
_HEADER_WITHIN = 50  # rows; titles and notes may come first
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
    path: Path
    rows: list[Row]

    def name(self, row: Row, field: str) -> str:
        if field not in row.cells:
            raise self.error(row, f"{field} is empty. Fill it in, or delete the row.")
        cell = row.cells[field]
        return cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell

    def number(self, row: Row, field: str) -> float:
        cell = self.name(row, field)
        if ("." if self._decimal_comma else ",") in cell and _THOUSANDS.fullmatch(cell):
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
            clock = ", or a time such as 00:20:34.5" if field in ("start", "end") else ""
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
        return UserError(f"{self.path}, line {row.line}: {message}")

    @cached_property
    def _decimal_comma(self) -> bool:
        cells = (row.cells.get(field, "") for row in self.rows for field in _NUMERIC)
        return any("," in cell and not _THOUSANDS.fullmatch(cell) for cell in cells)


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
) -> Table:
    """The named fields of each row. `columns` is --columns, for tables that take that flag."""
    lines = [f"{line}\n" for line in read_lines(path)]
    fields = [*required, *optional]
    for field in columns or {}:
        if field not in fields:
            raise UserError(f"--columns has no field {field}. {did_you_mean(field, fields)}")

    def places(cells: list[str]) -> dict[str, list[int]]:
        found = {field: _places(field, cells, columns or {}) for field in fields}
        return {field: at for field, at in found.items() if at}

    # The header is the early row, under any delimiter, that names the most fields.
    candidates = [
        (line, cells, delimiter)
        for delimiter in ",;\t|"
        for line, cells in islice(_records(path, lines, delimiter), _HEADER_WITHIN)
    ]
    if not candidates:
        raise UserError(f"{path} is empty. It needs the columns {', '.join(required)}.")
    header_line, header, delimiter = max(
        candidates, key=lambda row: (len(places(row[1])), len(row[1]) > 1, -row[0], len(row[1]))
    )
    found = places(header)
    for field in [*required, *(columns or {}), *found]:
        if len(found.get(field, ())) != 1:
            fix = "" if columns is None else f", or pass --columns {field}=HEADING"
            raise UserError(
                f"{path} has {'several columns' if field in found else 'no column'} for {field} "
                f"among {some_of([f'{cell!r:.40}' for cell in header], 12)} (line {header_line}). "
                f"Name exactly one column {field}{fix}."
            )

    table = Table(path, [])
    for line, cells in _records(path, lines, delimiter, strict=True):
        if line <= header_line or cells == header:
            continue
        row = Row(line, {f: cells[at] for f, [at] in found.items() if cells[at:] and cells[at]})
        if any(cells[len(header) :]):
            raise table.error(row, f"more cells than headings. Quote cells with {delimiter!r}.")
        if any("\n" in cell for cell in row.cells.values()):
            raise table.error(row, "a cell runs over several lines. Check its quotes.")
        table.rows.append(row)
    return table


def recognised(path: Path, fields: Sequence[str]) -> bool:
    """Whether an early row has a heading for each of `fields`."""
    lines = read_lines(path)[:_HEADER_WITHIN]
    rows = (cells for delimiter in ",;\t|" for _, cells in _records(path, lines, delimiter))
    return any(all(_places(field, cells, {}) for field in fields) for cells in rows)


def _records(
    path: Path, lines: list[str], delimiter: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """The rows that hold anything, each with the line on which it starts."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for record in reader:
            cells = [clean(cell) for cell in record]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}. Check its quotes.") from error


def _places(field: str, cells: list[str], columns: Mapping[str, str]) -> list[int]:
    headings = [_plain(cell) for cell in cells]
    exact = [at for at, name in enumerate(headings) if name == _plain(columns.get(field, field))]
    if exact or field in columns:
        return exact
    taken = {_plain(heading) for heading in columns.values()}
    return [
        at
        for at, name in enumerate(headings)
        if name not in taken and re.fullmatch(_HEADINGS[field], name)
    ]


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", clean(heading).casefold())
