"""Telling what each column of a table is: a channel, a clock, a label or text."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.features import poses
from dist_sstal.formats.features.clock import find_clocks
from dist_sstal.formats.features.table import EMPTY, Table, plain
from dist_sstal.formats.features.table_text import TIME, Rows

_ID = "(s|ids?|idx|index|name|code|num|number|no)?"
_LABEL = re.compile(rf"\w*label{_ID}|(class|annotation|groundtruth){_ID}")
# These may also name a measurement, so their values must look like classes too.
_MAYBE_LABEL = re.compile(
    "(activity|action|behaviou?r|category|event|exercise|gesture|phase|stage|state|target|gt|y"
    f"|subject|participant|user|session|trial|id){_ID}"
)
_SOURCE = re.compile(
    f"(animal|individual|track|object|person|face|subject|sensor|device|tag|marker|id){_ID}"
)
_NUMBER_LIKE = re.compile(r"[-+]?[\d.,'\s]*\d[.,]?(e[-+]?\d+)? ?%?", re.IGNORECASE)
_LOOKED_AT = 200  # cells, to tell the kind of a column of text
_DAY = 86400


def table_of(cells: pd.DataFrame, headings: Rows, source: object) -> Table:
    names = _names(headings, cells.shape[1])
    columns, left_out, times = {}, {}, set()
    for name, (_, column) in zip(names, cells.items(), strict=True):
        if column.dtype.kind in "fiu":
            columns[name] = column.to_numpy(np.float64 if column.hasnans else None)
        elif (seconds := _seconds(column, name, source)) is not None:
            columns[name] = seconds
            times.add(name)
        else:
            _check_is_text(column, name, source)
            left_out[name] = "text"
    if poses.is_deeplabcut(headings):
        return poses.deeplabcut(columns, names, source)
    if poses.is_sleap(names):
        return poses.sleap(columns, cells.iloc[:, names.index("track")], source)
    reasons = {name: why for name in columns if (why := _why_no_channel(name, columns[name]))}
    clock, clocks = find_clocks(columns, times, source)
    if columns.keys() <= {*clocks, *reasons}:  # they cannot all be clocks
        clock, clocks = find_clocks(columns, times, source, by_values=False)
    left_out |= dict.fromkeys(clocks, "clock") | reasons
    if columns.keys() <= left_out.keys():
        listed = some_of([f"{name} ({why})" for name, why in left_out.items()], 12)
        raise UserError(f"{source} has no channel, only {listed}. Add columns of measurements.")
    if clock:
        kinds = [n for n in names if left_out.get(n) == "text" or _SOURCE.fullmatch(plain(n))]
        _check_one_row_a_moment(
            columns[clock.name], {n: cells.iloc[:, names.index(n)] for n in kinds}, source
        )
    named = bool(headings) and not all(name.isdecimal() for name in names if name not in left_out)
    return Table(columns, left_out, named, clock)


def cells_of(frame: Any) -> tuple[pd.DataFrame, Rows]:
    """A data frame of pandas or a like library, as `read_cells` gives a file."""
    if not isinstance(frame, pd.DataFrame):
        frame = pd.DataFrame({name: np.asarray(frame[name]) for name in frame.columns})
    levels = range(frame.columns.nlevels)
    headings = [[*map(str, frame.columns.get_level_values(level))] for level in levels]
    if isinstance(frame.index, pd.RangeIndex) and len(headings) == 1:
        return frame, headings
    above = frame.columns.names if len(headings) > 1 else [frame.index.name]
    index = frame.index.to_frame(index=False).iloc[:, :1]
    cells = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    return cells, [[str(name or ""), *row] for name, row in zip(above, headings, strict=True)]


def _names(headings: Rows, width: int) -> list[str]:
    if not headings:
        return [f"column {at + 1}" for at in range(width)]
    rows = [cells for cells in headings if cells[0] != "scorer" or len(headings) == 1]
    names, uses = [], Counter[str]()
    for at, parts in enumerate(zip(*rows, strict=True)):
        name = " ".join(" ".join(parts).split()) or f"unnamed column {at + 1}"
        uses[name] += 1
        names.append(name if uses[name] == 1 else f"{name} (column {at + 1})")
    return names


def _why_no_channel(name: str, values: np.ndarray) -> str | None:
    if np.isnan(values[0]) and np.isnan(values).all():
        return EMPTY
    if _LABEL.fullmatch(plain(name)):
        return "label"
    if _MAYBE_LABEL.fullmatch(plain(name)):
        given = values[np.isfinite(values)]
        changes = np.count_nonzero(np.diff(given))
        if (given % 1 == 0).all() and changes <= len(given) / 5 and len(np.unique(given)) <= 200:
            return "label"
    return None


def _check_one_row_a_moment(times: np.ndarray, kinds: dict[str, pd.Series], source: object) -> None:
    """Rows that take turns between animals or sensors would be read as one jumping signal."""
    repeats = np.flatnonzero(np.diff(times) == 0) if kinds else np.empty(0)
    if len(repeats) < max(2, len(times) / 20):
        return
    for name, column in kinds.items():
        codes, values = pd.factorize(column)
        if len(values) < len(repeats) and (codes[repeats] != codes[repeats + 1]).mean() > 0.5:
            raise UserError(
                f"{source} has several rows for one moment, one for each {name}. Give each its "
                "own columns, or its own file."
            )


def _check_is_text(column: pd.Series, name: str, source: object) -> None:
    """A column of numbers must not pass for text because of a few bad cells."""
    given = column.dropna().astype(str).str.strip()
    some = given.iloc[:: 1 + len(given) // _LOOKED_AT]
    numbers = sum(bool(_NUMBER_LIKE.fullmatch(cell[:60])) for cell in some)
    is_label = _LABEL.fullmatch(plain(name)) or _MAYBE_LABEL.fullmatch(plain(name))
    if 2 * numbers < max(len(some), 1) or (is_label and 10 * numbers < 9 * len(some)):
        return
    if _LABEL.fullmatch(plain(name)):
        return
    # Those that fail under either decimal mark, or else those with the rarer one.
    bad = pd.to_numeric(given.str.replace(",", "."), errors="coerce").isna()
    marks = [given.str.contains(mark, regex=False) for mark in ",."]
    bad = bad if bad.any() else min(marks, key=lambda has: has.sum() or np.inf)
    row = int(np.flatnonzero(column.notna())[bad.argmax()])
    raise UserError(
        f"{source}, row {row + 1:,}: {name} is {given.iloc[bad.argmax()]!r:.60}. Write a number "
        "such as 1234.5, with one decimal mark throughout, or leave the cell empty."
    )


def _seconds(column: pd.Series, name: str, source: object) -> np.ndarray | None:
    """Dates with times, or times of day, as seconds from the first. None for other text."""
    if column.dtype.kind in "mM":
        return (column - column.min()).dt.total_seconds().to_numpy()
    some = column.dropna().iloc[:_LOOKED_AT].astype(str)
    if len(some) and some.str.match(r"\d+ days \d").all():  # as pandas writes a duration
        column = pd.to_timedelta(column, errors="coerce")
        return _seconds(column, name, source)
    if 2 * sum(bool(TIME.fullmatch(cell.strip())) for cell in some) <= len(some):
        return None
    text = column.astype("str").str.strip()
    if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:[^,M]*$", some.iloc[0]):
        moments = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
        seconds = (moments - moments.min()).dt.total_seconds().to_numpy()
    else:
        seconds = _written_seconds(text)
    if (bad := np.isnan(seconds) & column.notna().to_numpy()).any():
        raise UserError(
            f"{source}, row {bad.argmax() + 1:,}: {name} is {text.iloc[bad.argmax()]!r:.60}. "
            "Write a time such as 2025-03-04 10:00:00.5, or leave the cell empty."
        )
    return seconds


def _written_seconds(text: pd.Series) -> np.ndarray:
    parts = text.str.extract(f"^{TIME.pattern}$")
    date, rest = parts[0], parts[5].str.strip().str.lower()
    first, second, third = (pd.to_numeric(parts[n], errors="coerce") for n in (1, 2, 3))
    first = first.where(~rest.isin(["am", "pm"]), first % 12 + 12 * (rest == "pm"))
    is_short = third.isna() & date.isna()  # minutes and seconds
    whole = (3600 * first + 60 * second + third.fillna(0)).where(~is_short, 60 * first + second)
    fraction = pd.to_numeric(parts[4].str.replace(",", "."), errors="coerce").fillna(0)
    seconds = (whole + fraction).to_numpy(np.float64, copy=True)
    if date.isna().all():
        given = np.isfinite(seconds)
        seconds[given] = np.unwrap(seconds[given], period=_DAY)  # past midnight
        return seconds - seconds[given][0] if given.any() else seconds
    # Of day first and month first, the reading that keeps the recording together is right.
    codes, dates = pd.factorize(date)
    readings = [
        pd.to_datetime(dates, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        for dayfirst in (False, True)
    ]
    days = [((own - own.min()) / pd.Timedelta(days=1)).to_numpy() for own in readings]
    chosen = min(days, key=lambda own: np.nan_to_num(own, nan=np.inf).max())
    return seconds + _DAY * np.r_[chosen, np.nan][codes]
