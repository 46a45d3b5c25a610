"""A table's clock: knowing one by its values, and finding its unit and rate."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError

SAME_RATE = 0.02  # rates that differ by less than this share are one
_FEWEST_ROWS = 8  # to know a clock by its values alone
_UNITS = {
    "s|secs?|seconds?": 1,
    "ms|msecs?|millis(econds?)?": 1e-3,
    "[uµμ]s|usecs?|micros(econds?)?": 1e-6,
    "ns|nanos(econds?)?": 1e-9,
    "mins?|minutes?": 60,
    "h|hours?": 3600,
    "days?": 86400,
}
_TIME = re.compile("(date)?time(stamps?|s)?|clock|elapsed|t|ts|unix|utc")
_FILLER = re.compile("in|of|since|start|epoch|relative|rel|absolute|local|system|stamp")
_COUNT = re.compile(
    r"(unnamed (column )?\d+|index|idx|(frame|sample|row)s?( ?(id|idx|index|no|number))?)"
)
_SINCE_1970 = (9e8, 2.3e9)  # seconds, from 1998 to 2042
_SPREADSHEET_DAYS = (36_000, 52_000)  # the same years, as Excel numbers its dates


@dataclass(frozen=True)
class Clock:
    name: str
    ticks: np.ndarray  # one for each row, rising; the recording starts at 0
    step: float  # the usual ticks from one row to the next
    unit: float | None = None  # a tick in seconds, where the file states it
    counts: bool = False  # it numbers rows or frames, and so tells only of gaps
    origin: float = 0  # what it showed on the first row

    def rate(self, expected: float | None, source: object) -> float | None:
        """Rows a second, if it tells. A clock without a unit takes one that gives `expected`."""
        if self.unit or self.counts:
            return self.unit and 1 / (self.step * self.unit)
        rates = [1 / (self.step * unit) for unit in _UNITS.values()]
        if agreeing := [rate for rate in rates if expected and same_rate(rate, expected)]:
            return agreeing[0]
        first, last = _SINCE_1970
        units = {
            unit
            for unit in (1, 1e-3, 1e-6, 1e-9)
            if first < self.origin * unit < last and self.step * unit <= 3600
        }
        if _SPREADSHEET_DAYS[0] < self.origin < _SPREADSHEET_DAYS[1] and self.step < 1e-3:
            units.add(86400)
        # In any other unit, these steps would be far too short or too long.
        units |= {1} if 1e-4 <= self.step < 1 else {1e-9} if 2e6 <= self.step < 2e9 else set()
        # Nanoseconds since a phone started can pass for microseconds since 1970.
        if len(units) == 1:
            return 1 / (self.step * units.pop())
        if self.step == 1:
            return None
        doubt = (
            f"which is not {expected:g} rows a second in any unit"
            if expected
            else "in no clear unit"
        )
        raise UserError(
            f"{source}: its clock {self.name} steps by {self.step:g}, {doubt}. Give the rate with "
            "--fps, or head the column with its unit, as in 'time (ms)' or 'frame'."
        )

    def late_start(self, rate: float) -> float:
        """Its first second, if labels might count from its 0 as well as from the first row."""
        seconds = self.origin / self.step / rate
        return seconds if 1 <= seconds < 1000 and self.origin > 2 * self.step else 0


def same_rate(one: float, other: float) -> bool:
    return abs(one / other - 1) < SAME_RATE


class _Heading(NamedTuple):
    counts: bool
    of_time: bool  # it has a word for time or a unit of time
    only_time: bool  # and no other words
    unit: float | None


def find_clocks(
    columns: dict[str, np.ndarray], in_seconds: set[str], source: object, by_values: bool = True
) -> tuple[Clock | None, list[str]]:
    """The best clock, and all columns that tell the time. `in_seconds` were written as times."""
    ranked, names, faults = [], [], []
    for place, (name, values) in enumerate(columns.items()):
        heading = _Heading(False, True, True, 1) if name in in_seconds else _heading(name)
        declared = heading.counts or heading.only_time
        may_be = by_values or heading.of_time
        if not declared and not (may_be and _runs_steadily(values, heading.of_time)):
            continue
        names.append(name)
        # A steady ramp among the channels says nothing of seconds, but an exact one shows gaps.
        is_ramp = not (declared or heading.of_time or place == len(names) - 1)
        if is_ramp and not _runs_exactly(values):
            continue
        try:
            clock = read_clock(name, values, heading.unit)
        except ValueError as fault:
            faults += [] if heading.counts else [f"{source}: its clock {name} {fault}"]
            continue
        if clock:
            # An index may hold times.
            clock = replace(clock, counts=is_ramp or (heading.counts and _numbers(clock, values)))
            rank = (not clock.counts, heading.of_time, not is_ramp, clock.step != 1)
            ranked.append(((*rank, bool(clock.unit), -place), clock))
    best = max(ranked, key=lambda pair: pair[0])[1] if ranked else None
    if faults and (not best or best.counts):
        raise UserError(f"{faults[0]}. Sort the rows by time, with one recording in each file.")
    return best, names


def _numbers(clock: Clock, values: np.ndarray) -> bool:
    """Whether it can be a count. One that repeats each number steps by less than 1."""
    return clock.step < 2e6 and (clock.step >= 1 or not np.nansum(values % 1))


def read_clock(name: str, values: np.ndarray, unit: float | None) -> Clock | None:
    """Rows whose time is missing or repeats the one before follow at the usual step."""
    rows = np.flatnonzero(np.isfinite(values))
    if len(rows) < 2:
        return None
    origin = values[rows[0]]
    shown = (values[rows] - origin).astype(np.float64)  # whole nanoseconds outgrow a float
    steps = np.diff(shown)
    if (steps < 0).any():
        raise ValueError(f"runs backwards in row {rows[1 + (steps < 0).argmax()] + 1:,}")
    if not steps.all():
        # Only where a coarse clock moves on does it show a row's true time.
        rows, shown = (part[np.r_[False, steps > 0]] for part in (rows, shown))
        if len(rows) < 2:
            return None
        steps = np.diff(shown)
    apart = np.diff(rows)
    each = steps / apart
    usual = each < 1.6 * np.median(each[:: 1 + len(each) // 9973])
    if len(rows) < len(values):
        usual &= each > 0.6 * np.median(each)
    step = float(steps[usual].sum() / apart[usual].sum()) if usual.any() else float(each.min())
    if len(rows) < len(values):
        every = np.arange(len(values))
        last = (rows.searchsorted(every, "right") - 1).clip(0)
        pace = np.r_[each, step].clip(max=step)[last]
        pace[: rows[0]] = step
        shown = shown[last] + (every - rows[last]) * pace
        shown -= shown[0]
    return Clock(name, shown, step, unit, origin=float(origin))


def _heading(name: str) -> _Heading:
    words = re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    units = {w: unit for w in words for spelled, unit in _UNITS.items() if re.fullmatch(spelled, w)}
    times = [word for word in words if _TIME.fullmatch(word)]
    others = [w for w in words if w not in units and w not in times and not _FILLER.fullmatch(w)]
    # Alone, t may be a temperature and min a minimum.
    only_time = not others and any(len(word) > 3 for word in times)
    counts = bool(_COUNT.fullmatch(" ".join(words)))
    unit = next(iter(units.values())) if len(units) == 1 else None
    return _Heading(
        counts,
        bool(times or (units and not others)),
        only_time,
        unit if times or not others else None,
    )


def _runs_steadily(values: np.ndarray, of_time: bool) -> bool:
    """Under a heading of time it may repeat itself, and jump back now and then."""
    for part in (values[:64], values):  # most columns show at once that they are no clock
        steps = np.diff(part[np.isfinite(part)].astype(np.float64))
        if (steps < 0).sum() > 1 + len(steps) / 50:
            return False
    if of_time:
        return bool((steps > 0).sum() > 2 * (steps < 0).sum())
    if len(steps) + 1 < _FEWEST_ROWS or (usual := np.median(steps)) <= 0 or (steps < 0).any():
        return False
    return bool((np.abs(steps - usual) < usual / 2).mean() > 0.8)


def _runs_exactly(values: np.ndarray) -> bool:
    """As a clock does that is written with few digits, and no measurement."""
    steps = np.diff(values[np.isfinite(values)].astype(np.float64))
    return bool(np.isclose(steps, np.median(steps), rtol=0.05, atol=0).mean() > 0.95)
