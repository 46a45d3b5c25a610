"""One video, as a model reads it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dist_sstal.formats.features import Source, read_for
from dist_sstal.timeline import Timeline

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dist_sstal.model.card import ModelCard


class Clip(NamedTuple):
    features: np.ndarray
    timeline: Timeline
    duration: float | None = None


def clip_of(values: Source | ArrayLike, card: ModelCard, fps: float | None) -> Clip:
    return Clip(*read_for(card, values, fps))
