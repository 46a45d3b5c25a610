"""Rows of cells, from delimited text or from the sheets of an Excel workbook."""

import csv
import datetime
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from dist_sstal.errors import UserError
from dist_sstal.formats.text import clean, read_lines, read_text

WORKBOOKS = (".xlsx", ".xlsm")
MAX_WORKBOOK_BYTES = 128 << 20  # unpacked
MAX_CELLS = 5_000_000
_HEADER_WITHIN = 50  # rows; titles and notes may come first
_HEAD = 1 << 20  # characters


class Record(NamedTuple):
    """A row that holds anything."""

    line: int
    cells: list[str]
    delimiter: str


@dataclass
class Sheet:
    """A text file, or with `title` and `rows` one sheet of a workbook."""

    path: Path
    title: str | None = None
    rows: list[Record] | None = None

    def __str__(self) -> str:
        return str(self.path) if self.title is None else f"{self.path}, sheet {self.title}"

    @cached_property
    def early(self) -> list[Record]:
        """The rows that may be the header, as each delimiter would split them."""
        if self.rows is not None:
            return self.rows[:_HEADER_WITHIN]
        lines, found = read_text(self.path, _HEAD).split("\n"), []
        for delimiter in ",;\t|":
            with suppress(UserError):  # under the wrong delimiter a cell may be too long
                for record in islice(self._split(lines, delimiter, False), _HEADER_WITHIN):
                    found.append(record)
        return found

    def records(self, delimiter: str) -> Iterable[Record]:
        if self.rows is not None:
            return self.rows
        return self._split(read_lines(self.path), delimiter, True)

    def _split(self, lines: list[str], delimiter: str, strict: bool) -> Iterator[Record]:
        ended = (f"{line}\n" for line in lines)
        reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for row in reader:
                if any(cells := [clean(cell) for cell in row]):
                    yield Record(line, cells, delimiter)
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(f"{self}, line {line}: {error}. Check its quotes.") from error


def sheets_of(path: Path) -> list[Sheet]:
    """A text file as one sheet, or the visible sheets of a workbook that hold anything."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise UserError(
            f'{path} is a workbook that cannot be read. Save it as .xlsx or "CSV UTF-8".'
        )
    if path.suffix.lower() not in WORKBOOKS or not path.is_file():
        return [Sheet(path)]
    try:
        return _workbook(path) or [Sheet(path, rows=[])]
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes Python raise
        raise UserError(
            f"{path} is no workbook that can be read ({error!r:.80}). "
            'Save it again as .xlsx without a password, or as "CSV UTF-8".'
        ) from error


def _workbook(path: Path) -> list[Sheet]:
    import openpyxl  # with defusedxml installed, it refuses entities

    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
            limit = f"{MAX_WORKBOOK_BYTES >> 20} MiB"
            raise UserError(f"{path} unpacks to over the limit of {limit}. Save it as CSV.")
    sheets, cells = [], 0
    with (
        warnings.catch_warnings(action="ignore"),  # about styles and other things not read here
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
            sheet.reset_dimensions()  # some programs state a wrong size, which would drop rows
            rows = []
            for line, row in enumerate(sheet.iter_rows(), 1):
                if (cells := cells + len(row) + 1) > MAX_CELLS:
                    raise UserError(
                        f"{path} is over the limit of {MAX_CELLS:,} cells. Save as CSV."
                    )
                if any(texts := [_text(cell) for cell in row]):
                    rows.append(Record(line, texts, ""))
            sheets += [Sheet(path, sheet.title, rows)] if rows else []
    return sheets


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        minutes, seconds = divmod(value.total_seconds(), 60)
        hours, minutes = divmod(int(minutes), 60)
        if "s" not in cell.number_format.lower():  # Excel takes a typed 1:30 for an hour and a half
            return f"{hours}:{minutes:02d} (hours or minutes?)"
        return f"{hours}:{minutes:02d}:{seconds:09.6f}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else clean(str(value))
