"""BORIS's exports: aggregated events, with a start and a stop a row, and tabular events."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, pairwise

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations.entry import Entry, Instance
from dist_sstal.formats.annotations.naming import medium_path
from dist_sstal.formats.annotations.reading import Reading, within_limit
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.sheets import Sheet
from dist_sstal.formats.tables import Row, Table, has_columns, plain, table_of

_MODIFIERS = [f"modifier{number}" for number in ("s", *range(1, 10))]
_HEADINGS = {
    "observation": ["observationid"],
    "video": ["mediafilename", "mediafile(path)?"],
    "source": ["source"],
    "lengths": ["mediadurations"],
    "offset": ["timeoffsets"],
    "subject": ["subject"],
    "label": ["behaviou?r"],
    "start": ["starts"],
    "end": ["stops"],
    "time": ["time"],
    "status": ["behaviortype", "status"],
    **{modifier: [modifier] for modifier in _MODIFIERS},
}
_AGGREGATED, _TABULAR = ("observation", "label", "start", "end"), ("time", "label", "status")
_NO_MEDIUM = ("", "NA", "Not found", "LIVE")
type _Event = tuple[Row, float, float]


def recognises(sheet: Sheet, _reading: Reading) -> bool:
    return any(has_columns(sheet, own, headings=_HEADINGS) for own in (_AGGREGATED, _TABULAR))


def read(sheet: Sheet, reading: Reading) -> dict[str, Entry]:
    required = _AGGREGATED if has_columns(sheet, _AGGREGATED, headings=_HEADINGS) else _TABULAR
    optional = [field for field in _HEADINGS if field not in required]
    # With video=Observation id, the features are those of the whole observation.
    columns = dict(reading.columns)
    whole = plain(columns.get("video", "")) == "observationid" and bool(columns.pop("video"))
    table = table_of(sheet, required, optional, columns, _HEADINGS)
    observations = defaultdict(list)
    for row in table.rows:
        observations[row.cells.get("observation")].append(row)

    found: dict[str, list[Instance]] = defaultdict(list)
    other_ids, coders = {}, dict[tuple[str, str | None, str], str]()
    for rows in observations.values():
        observation = _Observation(table, rows, whole)
        for row, start, end in (
            _spans(table, rows) if required is _AGGREGATED else _pairs(table, rows)
        ):
            label = table.name(row, "label")
            for medium, first, last in observation.in_media(start, end):
                found[medium].append((label, first, last))
                other_ids[medium] = observation.other_ids
                key = medium, row.cells.get("subject"), label
                if (before := coders.setdefault(key, observation.name)) != observation.name:
                    raise UserError(
                        f"{sheet}: the observations {before} and {observation.name} both code "
                        f"{label} in {medium}. Export one of them."
                    )
    return {name: Entry(from_rows(own), other_ids=other_ids[name]) for name, own in found.items()}


class _Observation:
    """Its media play one after another on one clock, which starts at the time offset."""

    def __init__(self, table: Table, rows: list[Row], whole: bool) -> None:
        self.table, first = table, rows[0]
        above = _above_header(table)
        [name, *_] = above.get("observationid", [table.source.path.stem])
        [offset, *_] = above.get("timeoffsets", ["0"])
        self.name = first.cells.get("observation", name)
        self.offset = self._seconds(first, "offset", first.cells.get("offset", offset))

        named = [row.cells.get("video", "") for row in rows]
        media = [name for name in dict.fromkeys(named) if name not in _NO_MEDIUM]
        players = re.split(r"[| ]?player #\d+: ?", first.cells.get("source", ""))[1:]
        playlist = players[0].split(";") if players else above.get("player1", [])
        self.starts = [0.0]
        if whole or not (media or playlist):
            media = [f"{self.name}.boris"]
        elif len(playlist) > 1 or len(media) > 1:
            lengths = first.cells.get("lengths", "").partition("|")[0].split(";")
            if not players or len(playlist) < 2 or len(lengths) != len(playlist):
                raise self._runs_on(media if len(media) > 1 else playlist)
            media = playlist
            self.starts += accumulate(self._seconds(first, "length", own) for own in lengths[:-1])
        self.media = [*map(medium_path, media or playlist)]
        self.other_ids = (self.name,) if len(self.media) == 1 else ()

    def in_media(self, start: float, end: float) -> Iterator[tuple[str, float, float]]:
        """An event's part in each medium that it reaches, in that medium's own time."""
        start, end = start - self.offset, end - self.offset
        bounds = pairwise([-float("inf"), *self.starts[1:], float("inf")])
        for medium, zero, (low, high) in zip(self.media, self.starts, bounds, strict=True):
            if low <= start < high or start < low < end:
                times = (round(time - zero, 6) for time in (max(start, low), min(end, high)))
                first, last = (within_limit(time, self.table.source) for time in times)
                yield medium, first, last

    def _seconds(self, row: Row, what: str, text: str) -> float:
        return _time(self.table, Row(row.line, {what: text} if text else {}), what)

    def _runs_on(self, media: list[str]) -> UserError:
        return UserError(
            f"{self.table.source} is a BORIS export in which the times of observation {self.name} "
            f"run on across several media ({some_of(media)}), whose lengths it omits. Export it "
            "again with a current BORIS, or make a table video,start,end,label in seconds from "
            "the start of each video."
        )


def _above_header(table: Table) -> dict[str, list[str]]:
    """Older tabular exports state the observation's facts in rows of a name and a value."""
    facts = defaultdict(list)
    for line, cells, delimiter in table.source.early:
        if line < table.header.line and delimiter == table.header.delimiter and any(cells[1:2]):
            facts[plain(cells[0])].append(cells[1])
    return dict(facts)


def _time(table: Table, row: Row, field: str) -> float:
    """Seconds, which with a date as the offset count from 1970."""
    return (table.seconds if ":" in row.cells.get(field, "") else table.number)(row, field)


def _spans(table: Table, rows: list[Row]) -> Iterator[_Event]:
    for row in rows:
        start, is_point = _time(table, row, "start"), row.cells.get("status", "").upper() == "POINT"
        yield row, start, start if is_point else _time(table, row, "end")


def _pairs(table: Table, rows: list[Row]) -> Iterator[_Event]:
    """A START pairs with the next STOP of the same subject, behaviour and modifiers."""
    running: dict[tuple[str | None, ...], Row] = {}
    for row in sorted(rows, key=lambda row: _time(table, row, "time")):
        time, status = _time(table, row, "time"), table.name(row, "status").upper()
        key = tuple(map(row.cells.get, ("subject", "label", *_MODIFIERS)))
        if status == "POINT":
            yield row, time, time
        elif status == "START":
            if running.setdefault(key, row) is not row:
                raise _unstopped(table, running[key])
        elif status == "STOP" and key in running:
            yield row, _time(table, running.pop(key), "time"), time
        else:
            problem = "a STOP without a START" if status == "STOP" else f"the status {status:.40}"
            raise table.error(row, f"{problem}. BORIS writes START then STOP, or POINT.")
    for row in running.values():
        raise _unstopped(table, row)


def _unstopped(table: Table, row: Row) -> UserError:
    label = table.name(row, "label")
    return table.error(row, f"{label} has a START and no STOP. Add the STOP in BORIS.")
