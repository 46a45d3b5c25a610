"""Resampling a whole video to a fixed number of rows, as ActivityNet recipes do."""

import numpy as np


def resize(features: np.ndarray, rows: int) -> np.ndarray:
    """Interpolate linearly between the centres of the rows."""
    last = len(features) - 1
    place = ((np.arange(rows) + 0.5) * (len(features) / rows) - 0.5).clip(0, last)
    before, share = place.astype(np.intp), (place % 1).astype(np.float32)[:, None]
    after = np.minimum(before + 1, last)
    return (1 - share) * features[before].astype(np.float32) + share * features[after]
