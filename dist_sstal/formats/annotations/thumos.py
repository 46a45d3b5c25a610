"""THUMOS14's text files: `CLASS_val.txt` and `CLASS_test.txt`, with `VIDEO START END` a line."""

import re
from collections import defaultdict
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import read_lines, read_text

_LINE = re.compile(r"\s*(\S+)\s+(\d{1,8}(?:\.\d*)?)\s+(\d{1,8}(?:\.\d*)?)\s*")


def class_files(folder: Path) -> list[Path]:
    """The class files in `folder` or one level below; none if it holds another form."""
    texts = sorted([*folder.glob("[!.]*.txt"), *folder.glob("*/[!.]*.txt")])
    files = [file for file in texts if file.stem.endswith(("_val", "_test"))]
    return files if any(_LINE.match(read_text(file)) for file in files) else []


def read(files: list[Path]) -> dict[str, Entry]:
    rows = defaultdict(list)
    subsets: dict[str, str] = {}
    for file in files:
        label, _, subset = file.stem.rpartition("_")
        for number, line in enumerate(read_lines(file), 1):
            if not line.strip():
                continue
            if not (parts := _LINE.fullmatch(line)):
                raise UserError(f"{file}, line {number}: write VIDEO START END, not {line!r:.60}.")
            video, start, end = parts.groups()
            if subsets.setdefault(video, subset) != subset:
                raise UserError(f"{file}, line {number}: {video} is in val and in test. Keep one.")
            rows[video].append((label, float(start), float(end)))
    return {video: Entry(from_rows(rows[video]), subsets[video]) for video in rows}
