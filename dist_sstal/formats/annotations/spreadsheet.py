"""A table with one action a row."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dist_sstal.errors import some_of
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.tables import Row, Table, read_table

_ACTION = ("label", "start", "end")
# A column called just "duration" is not among them: as often as not, it is the action's.
_FACTS = ("subset", "fps", "video_duration")
_log = logging.getLogger(__name__)


def read(path: Path, columns: Mapping[str, str]) -> dict[str, Entry]:
    table = read_table(path, ["video", *_ACTION], _FACTS, columns)
    videos = defaultdict(list)
    for row in table.rows:
        videos[table.name(row, "video")].append(row)
    entries = {video: _entry(table, video, rows) for video, rows in videos.items()}
    # A note under the table looks just the same, so say what was understood.
    if empty := [video for video in entries if not entries[video].actions]:
        _log.warning(f"Read as videos in which nothing happens: {some_of(empty)}.")
    return entries


def _entry(table: Table, video: str, rows: list[Row]) -> Entry:
    actions = [
        (table.name(row, "label"), table.seconds(row, "start"), table.seconds(row, "end"))
        for row in rows
        if row.cells.keys() & _ACTION  # a row with only the video marks it as background
    ]
    facts: dict[str, Any] = {}
    for row in rows:
        for field in row.cells.keys() & _FACTS:
            value = _fact(table, row, field)
            if facts.setdefault(field, value) != value:
                raise table.error(
                    row, f"{video} has {field} {value} here and {facts[field]} above. Give it one."
                )
    subset, fps, duration = map(facts.get, _FACTS)
    return Entry(from_rows(actions), subset, fps, duration)


def _fact(table: Table, row: Row, field: str) -> str | float:
    if field == "subset":
        return table.name(row, field).casefold()
    value = table.number(row, field) if field == "fps" else table.seconds(row, field)
    if value <= 0:
        raise table.error(row, f"{field} is {value:g}. Give a positive number, or none.")
    return value
