"""Which columns or which axis are the channels, and at what rate, judged from a sample."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.features import Layout, as_features
from dist_sstal.formats.features.clock import same_rate
from dist_sstal.formats.features.reading import rounded_rate
from dist_sstal.formats.features.source import Loaded
from dist_sstal.formats.features.table import EMPTY, Table, plain
from dist_sstal.packing.conversion import Conversion
from dist_sstal.packing.labels.columns import echoes_of_labels
from dist_sstal.packing.plan import Item
from dist_sstal.packing.time_base import Extraction

SAMPLE_FILES, SAMPLE_VALUES = 16, 1 << 25
type Sample = list[tuple[Item, Loaded]]
type Channels = int | Sequence[str] | None  # their number, or their headings
_log = logging.getLogger(__name__)


def choose_channels(
    items: list[Item], extraction: Extraction, given: Channels, float16: bool
) -> tuple[Conversion, dict[str, str]]:
    """How to read every video, and why each other column of the tables is left out."""
    sample = _sample(items)
    tables = [(item, own) for item, own in sample if isinstance(own, Table)]
    rate = _rate(tables, extraction)
    extraction = replace(extraction, rate=rate)
    extraction.check_rates({item.id: item.entry for item in items if not tables})
    names, left_out = _names(tables)
    if isinstance(given, Sequence):
        if not tables:
            raise UserError(f"--channels {','.join(given)}: only tables have names. Give a number.")
        left_out = dict.fromkeys(names, "not in --channels") | left_out
        names = tables[0][1].spelling(given, tables[0][0].source)
    width, channels_first = len(names), False
    by_name = isinstance(given, Sequence) or any(own.named for _, own in tables)
    if not by_name:
        width, channels_first = _axes(sample, extraction, given)  # type: ignore[arg-type]
    elif isinstance(given, int) and given != width:
        raise UserError(f"--channels {given}: the tables have {width}. Give their names instead.")
    layout = Layout(tuple(names) if by_name else None, channels_first, rate)
    loaded = {item.id: own for item, own in sample}
    conversion = Conversion(replace(extraction, rate=None), layout, width, float16, loaded)
    if (
        given is None
        and width == len(names)
        and (echoes := echoes_of_labels(tables, conversion, names))
    ):
        left_out |= dict.fromkeys(echoes, "repeats the labels")
        names = [name for name in names if name not in echoes]
        layout = replace(layout, names=tuple(names))
        conversion = replace(conversion, layout=layout, width=len(names))
    return conversion, {name: why for name, why in left_out.items() if name not in names}


def _sample(items: list[Item]) -> Sample:
    """Evenly spaced, with one that has actions, and no more than memory holds with ease."""
    spaced = items[:: -(-len(items) // SAMPLE_FILES)]
    first = next((item for item in items if item.entry.actions), items[0])
    sample, values = [], 0
    for item in [first, *(item for item in spaced if item is not first)]:
        sample.append((item, loaded := item.source.load()))
        values += math.prod(loaded.shape)
        if values > SAMPLE_VALUES and len(sample) > 2:
            break
    return sample


def _rate(tables: Sequence[tuple[Item, Table]], extraction: Extraction) -> float | None:
    """The stated rate if a clock has it, or else the commonest. Others are resampled to it."""
    rates, doubts = [], []
    for item, table in tables:
        stated = extraction.stated_rate(item.entry)
        try:
            rate = table.clock and table.clock.rate(stated, item.source)
        except UserError as doubt:  # about its unit, which the other tables may settle
            doubts.append(doubt)
            continue
        if rate and stated and same_rate(rate, stated):
            return stated
        rates += [rate] if rate else []
    if not rates and doubts:
        raise doubts[0]
    if not rates:
        return None
    alike = max(([r for r in rates if same_rate(r, rate)] for rate in sorted(rates)), key=len)
    rate = rounded_rate(float(np.median(alike)))
    if extraction.fps:
        _log.warning(f"The tables' clocks give {rate:g} rows a second, which counts, not --fps.")
    return rate


def _names(tables: Sequence[tuple[Item, Table]]) -> tuple[list[str], dict[str, str]]:
    """A column is a channel if most of the tables have it as one."""
    own = [table for _, table in tables if table.named] or [table for _, table in tables]
    names, left_out, votes = dict[str, str](), dict[str, str](), Counter[str]()
    for table in own:
        fresh = {name: plain(name) for name in table.channels}
        known = {*names.values()}
        names |= {name: key for name, key in fresh.items() if key not in known}
        votes.update(
            {*fresh.values(), *(plain(n) for n, w in table.left_out.items() if w == EMPTY)}
        )
        left_out |= {name: why for name, why in table.left_out.items() if name not in left_out}
    # On a tie it stays, so that a table which merely lacks it is refused.
    doubted = {plain(name) for name, why in left_out.items() if why != EMPTY}
    kept = [n for n, key in names.items() if 2 * votes[key] - (key in doubted) >= len(own)]
    # Where they disagree, the first counts, and the others are refused for what they lack.
    if own and 2 * len(kept) <= len(own[0].channels) and 2 * len(kept) < len(names):
        kept = own[0].channels
    left_out = dict.fromkeys(names, "not in most tables") | left_out
    return kept, {name: why for name, why in left_out.items() if name not in kept}


def _axes(sample: Sample, extraction: Extraction, channels: int | None) -> tuple[int, bool]:
    """The number of channels, and whether most files store them first.

    It is the size that most files have, with another axis that makes sense as time.
    """
    shapes = [
        own.shape if isinstance(own, Table) else as_features(own, item.source).shape
        for item, own in sample
    ]
    entries = [item.entry for item, _ in sample]
    if channels is None and all(isinstance(own, Table) and own.clock for _, own in sample):
        channels = Counter(last for _, last in shapes).most_common(1)[0][0]
    if channels is None:
        extraction.check_rates({item.id: item.entry for item, _ in sample})
        votes: Counter[int] = Counter()
        for (first, last), entry in zip(shapes, entries, strict=True):
            for width, rows in {last: first, first: last}.items():
                votes[width] += 1 + extraction.fits(entry, rows)
        last_axes = Counter(last for _, last in shapes)
        channels = max(votes, key=lambda width: (votes[width], last_axes[width]))
        unstated = extraction.stretch or not any(entry.duration for entry in entries)
        if len({*shapes}) == 1 and unstated and len({*votes.values()}) == 1:
            _log.warning(
                f"Shape {list(shapes[0])} is read as {channels} channels; "
                "if that is the time axis, pass --channels."
            )
    return channels, sum((a == channels) - (b == channels) for a, b in shapes) > 0
