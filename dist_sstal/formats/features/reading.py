"""From a loaded file to evenly spaced rows. `pack` and `predict` both go this way."""

import logging
from collections import Counter
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from dist_sstal.errors import UserError
from dist_sstal.formats.features.arrays import as_features
from dist_sstal.formats.features.clock import Clock, same_rate
from dist_sstal.formats.features.layout import Layout
from dist_sstal.formats.features.pooling import pooled
from dist_sstal.formats.features.source import InMemory, Loaded, Source
from dist_sstal.formats.features.table import Table
from dist_sstal.timeline import Timeline

MAX_GROWTH = 20  # rows made for each row of a file, by filling gaps or raising the rate
_LARGEST = float(np.finfo("f4").max)
REMARKS = {
    "filled": "{:,} missing values are filled in from their neighbours in time.",
    "blank": "{:,} channels have no value in a whole recording, and are 0 there.",
    "gaps": "{:,} rows are filled in where a clock or frame number jumps.",
    "resampled": "{:,} recordings have another rate than the rest, and are resampled.",
    "late": "{:,} clocks do not start at 0. Times count from a table's first row all the same.",
}
_log = logging.getLogger(__name__)


class Rows(NamedTuple):
    values: np.ndarray  # not yet pooled
    rate: float | None  # rows a second, if a clock told
    remarks: Counter[str]


class Trained(Protocol):
    """What a model knows of the rows that it was trained on."""

    channels: int
    stride: float
    window: float
    fps: float | None
    layout: Layout

    def timeline(self, fps: float | None) -> Timeline: ...


def read_for(
    model: Trained, source: Source | ArrayLike, fps: float | None = None
) -> tuple[np.ndarray, Timeline, float]:
    """The features as `pack` would have stored them, with their time base and duration."""
    own: Source = source if hasattr(source, "stamp") else InMemory(source)  # type: ignore[assignment]
    fps = fps if fps is None else model.timeline(fps).fps  # which refuses a bad one
    layout = model.layout
    frames = Timeline(model.stride, model.window, 1).unpooled(layout.pool)
    trained = layout.rate or (model.fps and model.fps / frames.stride)
    expected = fps / frames.stride if fps else trained
    width = model.channels // layout.statistics
    loaded = own.load()
    values, rate, remarks = rows_of(loaded, own, layout, width, expected, trained or expected)
    clock = loaded.clock if isinstance(loaded, Table) else None
    if layout.rate and clock and not (clock.counts or rate or fps):
        raise UserError(
            f"{own}: its clock {clock.name} steps by 1, which may be a row or a second. "
            "Give the rate with --fps."
        )
    for key, count in (+remarks).items():
        resampled = f"It is resampled to the model's {rate:g} rows a second." if rate else ""
        _log.warning(f"{own}: {resampled if key == 'resampled' else REMARKS[key].format(count)}")
    timeline = model.timeline(rate * frames.stride if rate else fps)
    return pooled(values, layout), timeline, frames.frames(len(values)) / timeline.fps


def rows_of(
    loaded: Loaded,
    source: object,
    layout: Layout,
    width: int,
    expected: float | None,
    wanted: float | None,
) -> Rows:
    """A table with a clock comes out at the `wanted` rate; `expected` may settle its unit."""
    if not isinstance(loaded, Table):
        return Rows(as_features(loaded, source, width, layout.channels_first), None, Counter())
    columns, clock = loaded.pick(layout.names, width, source), loaded.clock
    places, rate, remarks = np.arange(len(columns[0]), dtype=np.float64), None, Counter[str]()
    if clock:
        own = clock.rate(expected, source)
        rate = own and (wanted or rounded_rate(own))
        ratio = rate / own if rate and own else 1
        on_grid = clock.ticks * (ratio / clock.step)
        if np.abs(on_grid - places).max() >= 0.5:
            places = on_grid
            _check_growth(clock, places, source)
            jumps = np.diff(clock.ticks) / clock.step
            remarks["gaps"] = round((jumps[jumps > 1.75] - 1).sum() * ratio)
            remarks["resampled"] = int(not same_rate(ratio, 1))
        remarks["late"] = int(bool(own and clock.late_start(own)))
    values = _on_grid(columns, places, remarks, source)
    transposed = layout.channels_first and not loaded.named
    return Rows(as_features(values, source, width, transposed), rate, remarks)


def rounded_rate(rate: float) -> float:
    """Clocks are written with few digits, which must not turn 30 rows a second into 30.002."""
    return float(round(rate) if abs(rate - round(rate)) < 5e-4 * rate else f"{rate:.5g}")


def _check_growth(clock: Clock, places: np.ndarray, source: object) -> None:
    if not places[-1] <= MAX_GROWTH * len(places) + 10_000:
        row = int(np.diff(clock.ticks, prepend=0).argmax())
        raise UserError(
            f"{source} has {len(places):,} rows, but by its clock {clock.name} it would need "
            f"{places[-1]:,.0f}; the longest jump is in row {row + 1:,}. Split the file there, "
            "or check the clock's unit."
        )


def _on_grid(
    columns: list[np.ndarray], places: np.ndarray, remarks: Counter[str], source: object
) -> np.ndarray:
    """The values at each whole place, on a straight line between the nearest that are given."""
    grid = np.arange(round(places[-1] - 1e-6) + 1, dtype=np.float64)
    moved = not np.array_equal(grid, places)
    out = np.zeros((len(columns), len(grid)), "<f4")
    with np.errstate(over="ignore", invalid="ignore"):
        for filled, column in zip(out, columns, strict=True):
            given = ~np.isnan(column)
            if not (count := int(given.sum())):
                remarks["blank"] += 1
            elif moved or count < len(column):
                remarks["filled"] += len(column) - count
                filled[:] = np.interp(grid, places[given], column[given])
            else:
                filled[:] = column
    if not np.isfinite(out).all():
        row = min(np.r_[np.abs(own) > _LARGEST, True].argmax() for own in columns)
        raise UserError(
            f"{source}, row {row + 1:,}: a value is infinite or beyond float32. Leave its cell "
            "empty, and it is filled in."
        )
    if remarks["blank"] == len(columns):
        raise UserError(f"{source} has no value in any channel. Leave this recording out.")
    return out.T
