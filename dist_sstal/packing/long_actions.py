"""The rule by which raw rows are pooled: see docs/features.md."""

import math
from dataclasses import replace

import numpy as np

from dist_sstal.packing.conversion import Conversion
from dist_sstal.packing.plan import Item
from dist_sstal.segments import length
from dist_sstal.store.manifest import Role

# Lengths of actions, in rows.
TOO_LONG, LONG, SHORT, LONGEST = 512, 32, 4, 1024
LEAST_POOL = 4  # any less would store more values than it saves
WIDEST_WITH_SPREAD = 256  # channels; wider features are learnt ones, and their mean will do
_VIDEO_SAMPLE = 2000


def with_pooling(conversion: Conversion, items: list[Item], pool: int | None) -> Conversion:
    """Pool `pool` rows into one or, without it, as many as the training actions call for."""
    pool = pool or _rows_to_pool(_action_rows(conversion, items))
    spread = pool > 1 and conversion.width <= WIDEST_WITH_SPREAD
    return replace(conversion, layout=replace(conversion.layout, pool=pool, spread=spread))


def _rows_to_pool(lengths: np.ndarray) -> int:
    if not len(lengths):
        return 1
    short, long, longest = np.percentile(lengths, [5, 90, 98])
    pool = max(min(long / LONG, short / SHORT), 2 * longest / LONGEST)
    return 1 << int(math.log2(pool)) if long > TOO_LONG and pool >= LEAST_POOL else 1


def _action_rows(conversion: Conversion, items: list[Item]) -> np.ndarray:
    extraction = conversion.extraction
    training = [item.entry for item in items if item.role == Role.LABELED and item.entry.actions]
    parts = [
        length(entry.actions.segments) * rate
        for entry in training[:: 1 + len(training) // _VIDEO_SAMPLE]
        if not extraction.stretch
        and (rate := conversion.layout.rate or extraction.stated_rate(entry))
    ]
    lengths = np.concatenate([[], *parts])
    return lengths[lengths > 0]
