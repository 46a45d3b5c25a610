"""Pooling raw rows, so that long actions span few enough of them to be learnt."""

import numpy as np

from dist_sstal.formats.features.layout import Layout

_AT_ONCE = 1 << 16  # values, so that they stay in the cache


def pooled(values: np.ndarray, layout: Layout) -> np.ndarray:
    """One row for each `layout.pool` rows. The last may stand for fewer."""
    if layout.pool == 1:
        return values
    whole, width = len(values) - len(values) % layout.pool, values.shape[1]
    blocks = values[:whole].reshape(-1, layout.pool, width)
    parts = [*np.array_split(blocks, 1 + blocks.size // _AT_ONCE), values[None, whole:]]
    return np.concatenate([_statistics(own, layout.spread) for own in parts if own.size])


def _statistics(blocks: np.ndarray, spread: bool) -> np.ndarray:
    """Of `[blocks, rows, channels]`, in the order of `layout.STATISTICS`."""
    if not spread:
        return blocks.mean(1, np.float64).astype("<f4")
    series = np.ascontiguousarray(blocks.transpose(1, 0, 2))  # NumPy reduces a first axis fastest
    mean = series.mean(0, np.float64, keepdims=True)
    parts = [mean[0], series.std(0, np.float64, mean=mean), series.min(0), series.max(0)]
    return np.concatenate(parts, 1, dtype="<f4")
