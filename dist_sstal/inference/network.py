"""What prediction asks of a detector, whether PyTorch or ONNX Runtime computes it."""

from typing import NamedTuple, Protocol

import numpy as np


class Proposals(NamedTuple):
    """What each point of the pyramid proposes: level by level, and in order of time in each."""

    scores: np.ndarray  # [points, classes] from 0 to 1
    segments: np.ndarray  # [points, 2] start and end, in rows
    rows: np.ndarray  # [points] where the point lies
    levels: np.ndarray  # [points]


class Network(Protocol):
    reach: int | None  # as `Detector.reach`

    def __call__(self, features: np.ndarray) -> Proposals:
        """For one video's `[time, channels]` rows, not yet standardised."""
