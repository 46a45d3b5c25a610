"""The Python interface. Each name imports only what it needs, when it is called."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Location = str | PathLike[str]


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
        assert found.scores is not None
        rows = zip(found.labels, found.segments.tolist(), found.scores.tolist(), strict=True)
        return [Action(label, start, end, score) for label, (start, end), score in rows]


def load(path: Location) -> Model:
    """Open a run folder or its `model.safetensors`."""
    return Model(path)


def train(
    out: Location,
    *,
    config: Location | None = None,
    settings: Mapping[str, object] | None = None,
    **flags: object,
) -> dict[str, Any] | None:
    """Train or resume as `dist-sstal train` does, and return the score if there is one.

    `flags` are its top-level flags; `settings` takes dotted keys such as `"model.width"`.
    """
    from dist_sstal.config import read_settings
    from dist_sstal.training import whole_run

    recipe = read_settings(Path(config)) if config else {}
    return whole_run.train(Path(out), recipe | dict(settings or {}) | flags)


def evaluate(
    annotations: Location,
    detections: Location,
    *,
    subset: str | None = None,
    tiou: Sequence[float] = (0.3, 0.4, 0.5, 0.6, 0.7),
) -> dict[str, Any]:
    """The score of a detections file, as `dist-sstal evaluate --json` prints it."""
    from dist_sstal.formats.annotations import read_annotations
    from dist_sstal.metrics.evaluation import score_file
    from dist_sstal.packing.subsets import for_scoring

    if not tiou or not all(0 < threshold <= 1 for threshold in tiou):
        raise UserError(f"tiou {tiou}: give thresholds above 0 and up to 1.")
    entries = read_annotations(Path(annotations))
    return score_file(Path(detections), entries, for_scoring(entries, subset), tiou, None)
