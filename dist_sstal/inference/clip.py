"""One video, as a model reads it."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.features import as_features
from dist_sstal.timeline import Timeline

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dist_sstal.model.card import ModelCard


class Clip(NamedTuple):
    features: np.ndarray
    timeline: Timeline
    duration: float | None = None


def clip_of(values: ArrayLike, card: ModelCard, fps: float | None) -> Clip:
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:  # ragged rows, or a tensor on a GPU
        raise UserError(f"The features are no [time, channels] array: {error}") from error
    return Clip(as_features(array, "The array", card.channels), card.timeline(fps))
