"""A feature table's text as headings and cells.

pandas parses the rows. It has to be told the separator, the decimal mark and where the rows
begin, and it fills up a short row in silence, so those are worked out here.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pandas as pd

from dist_sstal.errors import UserError
from dist_sstal.formats.text import clean, read_text

MAX_COLUMNS = 100_000
MISSING = {"", "-", "?", "NA", "N/A", "n/a", "#N/A", "#NV", "<NA>", "#DIV/0!", "#VALUE!", "#NUM!"}
MISSING |= {"nan", "-nan", "NaN", "NAN", "null", "NULL", "None"}
NUMBER = re.compile(r"[-+]?((\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|inf)", re.IGNORECASE)
_DATE = r"\d[\w./-]{5,11}|\d\d? \w{3,9} \d{4}|[A-Za-z]{3,9} \d\d?,? \d{4}"
TIME = re.compile(f"(?:({_DATE}),?[ T]+)?" r"(\d+):(\d\d)(?::(\d\d))?([.,]\d+)?(.{0,7})")
_HEAD_LINES, _HEAD_BYTES = 100, 1 << 18  # titles and notes may come first
_WHOLE, _COMMA_DECIMAL = re.compile(r"-?\d+"), re.compile(r"-?\d+(,\d+([eE][-+]?\d+)?)?")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
type Rows = list[list[str]]


def read_cells(path: Path) -> tuple[pd.DataFrame, Rows]:
    """The cells under numbered columns, and the rows of headings above them, if any."""
    text = read_text(path).replace("\N{MINUS SIGN}", "-")
    separator = _separator(path, [line for line in _head(text) if line.strip()])
    if separator == " ":
        text, separator = re.sub(" +", "\t", re.sub(r"(?m)^(# )? *| +$", "", text)), "\t"
    if text[-1:] != "\n" or text[-2:-1] in f"\n {separator}":  # or else spare the copy
        text = text.rstrip(f"\n {separator}")  # spreadsheets add empty rows
    lines = _head(text)
    records = dict(_records(path, lines, separator))
    first, headings, width = _beginning(path, records)
    body = [cells for line, cells in records.items() if line >= first]
    start = sum(len(line) + 1 for line in lines[: first - 1])
    content = io.BytesIO(text.encode())
    content.seek(len(text[:start].encode()))
    try:
        cells = pd.read_csv(
            content,
            sep=separator,
            decimal="," if _has_decimal_commas(body) else ".",
            names=range(width),
            na_values=MISSING,
            keep_default_na=False,
            skip_blank_lines=width > 1,  # in a single column, that is how a missing value looks
            skipinitialspace=True,
            low_memory=False,
        )
    except ValueError as error:
        _check_widths(path, text[start:], separator, first, width)
        raise UserError(
            f"{path} cannot be read: {str(error).strip()}. Check its quotes."
        ) from error
    may_be_short = cells[width - 1].hasnans
    if len(body[0]) > width or (
        may_be_short and text.count(separator, start) != len(cells) * (width - 1)
    ):
        _check_widths(path, text[start:], separator, first, width)
    return cells, headings


def _head(text: str) -> list[str]:
    lines, start = list[str](), 0
    while (
        start < len(text) and len(lines) < _HEAD_LINES and (start < _HEAD_BYTES or len(lines) < 8)
    ):
        end = text.find("\n", start) % (len(text) + 1)
        lines.append(text[start:end])
        start = end + 1
    return lines


def _separator(path: Path, lines: list[str]) -> str:
    if not lines:
        raise UserError(f"{path} is empty. Give it a row of numbers for each time step.")
    last = lines[len(lines) // 2 :]
    for mark in "\t;|":
        if 2 * sum(mark in line for line in last) > len(last):
            return mark
    if len(words := last[-1].split()) > 1 and all(map(_is_value, words)) and ", " not in last[-1]:
        return " "
    above = [line for line in lines if not _COMMA_DECIMAL.fullmatch(line) and line not in MISSING]
    numbers = [line for line in lines if _COMMA_DECIMAL.fullmatch(line)]
    if lines[: len(above)] != above or not any("," in line for line in numbers):
        return ","
    if above:  # 0,5 is one number or two, as the heading has it
        return "," if "," in above[-1] else ";"
    if any("," not in line or re.search(r"^-0,|,0\d", line) for line in numbers):
        return ";"
    raise UserError(
        f"{path}: {numbers[0]} may be one number or two. Add a first line that names the columns."
    )


def _records(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row with the number of its line."""
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if len(cells) > MAX_COLUMNS:
                raise UserError(f"{path} is over the limit of {MAX_COLUMNS:,} columns. Use .npy.")
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path} cannot be read: {error}. Check its quotes.") from error


def _beginning(path: Path, records: dict[int, list[str]]) -> tuple[int, Rows, int]:
    """The line on which the rows begin, the headings above it, and the number of columns."""
    filled = [cells for cells in records.values() if any(cells)]
    last = filled[len(filled) // 2 :]
    widths = Counter(map(len, last))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    last = [cells for cells in last if len(cells) == width][-5:]
    numeric = [at for at in range(width) if 2 * sum(_is_value(row[at]) for row in last) > len(last)]
    numeric = numeric or [at for at in range(width) if any(_is_value(row[at]) for row in last)]
    numeric = numeric or list(range(width))

    def is_text(cells: list[str]) -> bool:
        own = [cells[at] for at in numeric if at < len(cells) and cells[at] not in MISSING]
        if all(map(_is_value, own)):
            return bool(any(cells)) and not own and not {*cells} <= MISSING and len(cells) < width
        # One word among decimals is a bad cell, not a heading.
        decimals = sum(_is_value(cell) and not _WHOLE.fullmatch(cell) for cell in own)
        return len(cells) != width or 2 * decimals < len(own) or len(own) < len(numeric)

    above, first = list[list[str]](), 1
    for line, cells in records.items():
        if is_text(cells) or (not above and cells[:1] == [""] and _numbers_columns(cells[1:])):
            above.append([clean(cell) for cell in cells])
            first = line + 1
        elif any(map(_is_value, cells)):
            break
        elif above and width > 1 and first == line and {*cells} - {""} == {"-"}:
            first += 1  # a row of units that names none
        elif width > 1 and not cells and first == line:
            first += 1
    body = [cells for line, cells in records.items() if line >= first and any(cells)]
    if not body:
        raise UserError(f"{path} has no rows of numbers among its first {_HEAD_LINES} lines.")
    headings = _headings(path, above, body, width)
    if not headings and _numbers_columns(body[0]) and _is_numbered_header(path, body):
        first = 1 + next(line for line, cells in records.items() if cells is body[0])
        return first, [], width
    return first, headings, width


def _headings(path: Path, above: Rows, body: Rows, width: int) -> Rows:
    if above and above[-1][0] == "coords":
        return [[*cells, *[""] * width][:width] for cells in above]  # DeepLabCut's
    # Not a title, which has fewer cells, nor a row of units, which repeats itself.
    names = max(reversed(above), key=lambda cells: len({*cells} - {""}), default=[])
    if 2 * len([*filter(None, names)]) < width or (width > 2 and len({*names} - {""}) < 2):
        return []
    names = [names[0].removeprefix("#").strip(), *names[1:]]
    used = max(at + 1 for cells in body for at, cell in enumerate(cells) if cell)
    used = min(used, width)  # a longer row is refused later, by its line
    if len(names) == width - 1 < used and _are_row_names([cells[0] for cells in body]):
        return [["", *names]]  # R gives them no heading
    if len(names) < used or any(names[width:]):
        raise UserError(
            f"{path} has {len(names):,} headings above rows of {width:,} cells. Give each column "
            "one heading, and write decimals with a point."
        )
    return [[*names, *[""] * width][:width]]


def _numbers_columns(cells: list[str]) -> bool:
    return len(cells) > 1 and all(cell == str(number) for number, cell in enumerate(cells))


def _is_numbered_header(path: Path, body: Rows) -> bool:
    """pandas heads unnamed columns 0, 1, 2 and so on, but a row of values may read the same."""
    width = len(body[0])
    whole = all(_WHOLE.fullmatch(cell) for cells in body[1:9] for cell in cells if cell)
    if len(body) > 1 and width >= (8 if whole else 3):
        return True
    if whole and (width == 2 or len(body) == 1):
        return False
    raise UserError(
        f"{path}: its first row, {','.join(body[0])}, may be headings or values. "
        "Start the file with a line that names the columns in words."
    )


def _are_row_names(cells: list[str]) -> bool:
    if all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return all(int(one) < int(following) for one, following in pairwise(cells))
    return not any(map(NUMBER.fullmatch, cells))


def _has_decimal_commas(body: Rows) -> bool:
    """Not where commas may mark thousands: beside decimal points, or as in 987 and 1,234."""
    cells = [cell for cells in body for cell in cells[:200] if NUMBER.fullmatch(cell)]
    commas = [cell for cell in cells if "," in cell]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        hundreds = sum(len(cell) == 3 and cell.isdecimal() for cell in cells)
        return not any("." in cell for cell in cells) and not hundreds
    return bool(commas)


def _check_widths(path: Path, body: str, separator: str, first: int, width: int) -> None:
    """The last row may be short, since its empty cells went with the empty rows."""
    lines = body.removesuffix("\n").split("\n")
    for line, cells in _records(path, lines, separator):
        if len(cells) > width or (any(cells) and len(cells) < width and line < len(lines)):
            raise UserError(
                f"{path}, line {first + line - 1:,} has {len(cells):,} cells, but most rows have "
                f"{width:,}. Mend or delete it; a missing value is an empty cell."
            )


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or TIME.fullmatch(cell))
