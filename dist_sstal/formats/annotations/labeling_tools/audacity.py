"""Audacity's exported labels: `START<tab>END<tab>LABEL` a line, one file a recording."""

import re
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.annotations.naming import recording_of
from dist_sstal.formats.annotations.reading import Reading
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.sheets import Sheet
from dist_sstal.formats.text import clean, read_lines, read_text

_TIME = r"(-?\d{1,8}(?:[.,]\d*)?)"  # some versions write the system's decimal sign
_LINE = re.compile(rf"{_TIME} *\t *{_TIME}(?: *\t([^\x00-\x1f]*))?")


def recognises(sheet: Sheet, _reading: Reading) -> bool:
    return sheet.rows is None and bool(
        _LINE.fullmatch(read_text(sheet.path, 1 << 12).lstrip().partition("\n")[0].strip())
    )


def is_empty_track(file: Path) -> bool:
    return file.suffix.lower() == ".txt" and not read_text(file).strip()


def read(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    return read_file(sheet.path, reading)


def read_file(file: Path, reading: Reading) -> dict[str, Entry]:
    rows = []
    for number, line in enumerate(map(str.strip, read_lines(file)), 1):
        if not line or line.startswith("\\"):  # a backslash begins a label's frequencies
            continue
        if not (parts := _LINE.fullmatch(line)):
            raise UserError(
                f"{file} seems to hold Audacity's labels, but line {number} is {line!r:.60}. "
                "Write START, END and LABEL with tabs between."
            )
        start, end = (float(time.replace(",", ".")) for time in parts.group(1, 2))
        rows.append((clean(parts[3] or ""), start, end))
    name, other_ids = recording_of(reading.relative(file))
    return {name: Entry(from_rows(rows), other_ids=other_ids)}
