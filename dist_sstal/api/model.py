"""A trained model, as Python sees it."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from dist_sstal.api.arguments import Location
    from dist_sstal.segments import Actions


class Action(NamedTuple):
    label: str
    start: float  # in seconds
    end: float
    score: float


class Model:
    """A trained detector. Get one from `load`, and call it on a video."""

    def __init__(self, path: Location) -> None:
        from dist_sstal.inference.inputs import Inputs
        from dist_sstal.inference.localizer import Localizer
        from dist_sstal.model.model_file import load_model

        self._localizer = Localizer(*load_model(Path(path)))
        self._inputs = Inputs(self._localizer.card)
        self.classes: list[str] = list(self._localizer.card.classes)
        self.threshold: float = self._localizer.card.threshold

    def __call__(
        self,
        video: Location | ArrayLike,
        *,
        fps: float | None = None,
        threshold: float | None = None,
        all: bool = False,
    ) -> list[Action]:
        """The actions in `[time, channels]` features, a feature file or a video file.

        By default those worth showing, in order of time; with `all`, the long list by score.
        """
        from dist_sstal.inference.shortlist import shortlist

        if isinstance(video, str | PathLike):
            read, *others = self._inputs.find([Path(video)], fps).values()
            if others:
                raise UserError(f"{video} holds {len(others) + 1:,} videos. Give one at a time.")
            clip = read()
        else:
            clip = self._inputs.of_array(video, fps)
        found = self._localizer.detect(*clip)
        if not all:
            found = shortlist(found, self._localizer.card, threshold)
        return as_list(found)


def as_list(found: Actions) -> list[Action]:
    assert found.scores is not None
    rows = zip(found.labels, found.segments.tolist(), found.scores.tolist(), strict=True)
    return [Action(label, start, end, score) for label, (start, end), score in rows]


def load(path: Location) -> Model:
    """Open a run folder or its `model.safetensors`."""
    return Model(path)
