"""Finding the columns of feature tables that repeat the annotations under some other heading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dist_sstal.formats.features.table import Table, plain
from dist_sstal.packing.conversion import Conversion
from dist_sstal.packing.plan import Item

_HEAD = 256  # rows, in which a measurement shows that it is one
_NEAR = 2  # rows from an action's edge
_NO_LABEL = -1.5


def echoes_of_labels(
    tables: Sequence[tuple[Item, Table]], conversion: Conversion, names: list[str]
) -> list[str]:
    """Those that change only where actions start or end, or are a switch named after a class."""
    near, changes, switches = np.zeros(len(names)), np.zeros(len(names)), np.ones(len(names), bool)
    classes = {plain(label) for item, _ in tables for label in item.entry.actions.labels}
    for item, table in tables:
        if not item.entry.actions:
            continue
        columns = table.pick(conversion.layout.names, len(names), item.source)
        if len(columns) != len(names):
            return []
        steady = np.array([_is_steady(own[:_HEAD]) for own in columns])
        changes[~steady], switches[~steady] = np.inf, False
        if np.isinf(changes).all():
            return []
        rows, extraction = conversion.rows(item, _with_blanks_as_values(table))
        extraction.check_rates({item.id: item.entry})
        timeline = extraction.timeline(item.entry, len(rows.values))
        edges = np.sort(timeline.to_grid(item.entry.actions.segments).ravel())
        for at in np.flatnonzero(steady):
            places = np.flatnonzero(np.diff(rows.values[:, at])) + 0.5
            if (stretches := item.entry.stretches) is not None:
                places = places[timeline.to_grid(stretches).ravel().searchsorted(places) % 2 == 1]
            near[at] += (
                edges.searchsorted(places + _NEAR) > edges.searchsorted(places - _NEAR)
            ).sum()
            changes[at] += len(places)
            switches[at] &= np.isin(np.nan_to_num(columns[at]), (0, 1)).all()
    echoes = (changes >= 2) & (near >= 0.9 * changes)
    echoes |= switches & np.array([plain(name) in classes for name in names])
    return [names[at] for at in np.flatnonzero(echoes)] if changes[~echoes].any() else []


def _is_steady(values: np.ndarray) -> bool:
    return bool(np.count_nonzero(np.diff(np.nan_to_num(values))) <= len(values) / 3)


def _with_blanks_as_values(table: Table) -> Table:
    """Labels are often left empty between actions, and filling those in would hide their edges."""
    columns = {
        name: np.nan_to_num(own, nan=_NO_LABEL) if np.isnan(own).mean() > 0.05 else own
        for name, own in table.columns.items()
    }
    return replace(table, columns=columns)
