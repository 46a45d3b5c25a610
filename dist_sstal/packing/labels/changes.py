"""Laying a video's new entry over its old one, and saying what that changes."""

from typing import NamedTuple

import numpy as np

from dist_sstal.errors import some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.instances import distinct, from_rows
from dist_sstal.formats.stretches import clipped, union
from dist_sstal.segments import Actions

_DIGITS = 3  # tools and tables round times to milliseconds
_SLACK = 1.5 * 10**-_DIGITS
type Row = tuple[str, float, float]


class Changes(NamedTuple):
    """To labels that were complete before. What a new stretch brings is no change."""

    removed: list[Row]
    added: list[Row]

    def __bool__(self) -> bool:
        return bool(self.removed or self.added)

    def __str__(self) -> str:
        return " and ".join(
            f"{verb} {some_of([f'{label} {a:g}-{b:g} s' for label, a, b in rows], 10)}"
            for verb, rows in (("loses", self.removed), ("gains", self.added))
            if rows
        )


def overlaid(old: Entry, new: Entry) -> tuple[Entry, Changes]:
    """`new` counts inside its stretches, or everywhere if it has none; `old` in the rest."""
    both = _shared(old.stretches, new.stretches)
    before, after = clipped(old.actions, both), clipped(new.actions, both)
    changes = Changes(_lacking(before, after), _lacking(after, before))
    if new.stretches is None:
        return new, changes
    gaps = np.r_[-np.inf, new.stretches.ravel(), np.inf].reshape(-1, 2)
    kept = _rows(clipped(old.actions, gaps))
    actions = _joined_at_edges(kept, _rows(distinct(new.actions)), new.stretches.ravel())
    stretches = None if old.stretches is None else union(np.r_[old.stretches, new.stretches])
    ignored = clipped(Actions(old.ignored, [""] * len(old.ignored)), gaps).segments
    return Entry(actions, ignored=np.r_[ignored, new.ignored], stretches=stretches), changes


def _joined_at_edges(kept: list[Row], new: list[Row], edges: np.ndarray) -> Actions:
    """An action that the edge of a new stretch cuts in two is one action."""

    def edges_of(row: Row) -> set[tuple[str, int]]:
        reached = edges.searchsorted([row[1] - _SLACK, row[2] + _SLACK])
        return {(row[0], edge) for edge in range(*reached)}

    halves = {edge: row for row in kept for edge in edges_of(row)}
    joined, used = [], set[Row]()
    for row in new:
        parts = [row, *(halves[edge] for edge in edges_of(row) & halves.keys())]
        joined.append((row[0], min(part[1] for part in parts), max(part[2] for part in parts)))
        used.update(parts[1:])
    rows = [*joined, *(row for row in kept if row not in used)]
    return from_rows(sorted(rows, key=lambda row: row[1:]))


def _shared(one: np.ndarray | None, other: np.ndarray | None) -> np.ndarray | None:
    return other if one is None else clipped(Actions(one, [""] * len(one)), other).segments


def _lacking(actions: Actions, others: Actions) -> list[Row]:
    """Those of `actions` that `others` do not have, give or take the rounding."""

    def ticks(row: Row) -> tuple[int, int]:
        return round(row[1] * 10**_DIGITS), round(row[2] * 10**_DIGITS)

    known = {(row[0], *ticks(row)) for row in _rows(others)}
    near = [(a, b) for a in (0, -1, 1) for b in (0, -1, 1)]
    return [
        row
        for row in _rows(distinct(actions))
        for start, end in [ticks(row)]
        if end - start > 1 and not any((row[0], start + a, end + b) in known for a, b in near)
    ]


def _rows(actions: Actions) -> list[Row]:
    pairs = zip(actions.labels, actions.segments.tolist(), strict=True)
    return [(label, start, end) for label, (start, end) in pairs]
