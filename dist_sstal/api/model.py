"""A trained model, as Python sees it. An exported one needs only NumPy and ONNX Runtime."""

from functools import cached_property
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from dist_sstal.errors import UserError
from dist_sstal.inference.thresholds import Threshold, thresholds_of
from dist_sstal.plugins import Plugin

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import ArrayLike

    from dist_sstal.api.arguments import Device, Location, Precision
    from dist_sstal.inference.clip import Clip
    from dist_sstal.inference.inputs import Inputs
    from dist_sstal.model.detector import Detector
    from dist_sstal.segments import Actions


class Action(NamedTuple):
    label: str
    start: float  # in seconds
    end: float
    score: float


class Model:
    """A trained detector. Get one from `load`, and call it on a video."""

    def __init__(
        self,
        path: Location,
        *,
        backbone: Plugin | None = None,
        device: Device = "auto",
        precision: Precision = "auto",
    ) -> None:
        from dist_sstal.inference.opening import open_model

        _check("path", path, isinstance(path, str | PathLike), "a run folder or a model file")
        _check("device", device, device in ("auto", "cpu", "cuda"), "auto, cpu or cuda")
        _check("precision", precision, precision in ("auto", "fp32", "bf16"), "auto, fp32 or bf16")
        is_plugin = isinstance(backbone, str | type | None)
        _check("backbone", backbone, is_plugin, "a class, or its name as MODULE:CLASS")
        self._localizer = open_model(Path(path), backbone, device, precision)
        self._card, self._device = self._localizer.card, device
        self.classes: list[str] = list(self._card.classes)
        self.threshold: float = self._card.threshold  # no class has a lower one
        self.thresholds: dict[str, float] = thresholds_of(self._card)

    def __call__(
        self,
        video: Location | ArrayLike,
        *,
        fps: float | None = None,
        threshold: Threshold | None = None,
        all: bool = False,
    ) -> list[Action]:
        """The actions in `[time, channels]` features, a feature file or a video file.

        By default those worth showing, in order of time; with `all`, the long list by score.
        """
        from dist_sstal.inference.shortlist import shortlist

        check_listing(all, threshold)
        needed = thresholds_of(self._card, threshold)
        found = self._localizer.detect(*self._read(video, fps))
        return as_list(found if all else shortlist(found, self._card, needed))

    def scores(self, video: Location | ArrayLike, *, fps: float | None = None) -> np.ndarray:
        """`[rows, classes]`: for each row, the best score of the detections that cover it.

        The columns are `classes`. The rows are those that the model reads: `times` places them.
        """
        return self._localizer.row_scores(*self._read(video, fps))

    def times(self, rows: int, *, fps: float | None = None) -> np.ndarray:
        """The second at the centre of each of the first `rows` rows."""
        import numpy as np

        _check("rows", rows, isinstance(rows, int | np.integer), "a whole number")
        _check_fps(fps)
        return self._card.timeline(fps).to_seconds(np.arange(rows))

    @property
    def module(self) -> Detector:
        """The `torch.nn.Module` that predicts. Changing it changes this model's results."""
        if detector := getattr(self._localizer.network, "detector", None):
            return detector
        raise UserError("An exported model has no torch module. Load the run that it came from.")

    def _read(self, video: Location | ArrayLike, fps: float | None) -> Clip:
        from dist_sstal.inference.clip import clip_of

        _check_fps(fps)
        if not isinstance(video, str | PathLike):
            return clip_of(video, self._card, fps)
        read, *others = self._inputs.find([video], fps).values()
        if others:
            raise UserError(f"{video} holds {len(others) + 1:,} videos. Give one at a time.")
        return read()

    @cached_property
    def _inputs(self) -> Inputs:
        from dist_sstal.inference.inputs import Inputs

        return Inputs(self._card, self._device)


def load(
    path: Location,
    *,
    backbone: Plugin | None = None,
    device: Device = "auto",
    precision: Precision = "auto",
) -> Model:
    """Open a trained model.

    Args:
        path: A run folder, its model.safetensors, or a file that `export` wrote.
        backbone: Your own backbone, if the model has one: the class, or "module:Class".
        device: auto, cpu or cuda.
        precision: auto, fp32 or bf16. auto is bf16 where the hardware has it.
    """
    return Model(path, backbone=backbone, device=device, precision=precision)


def as_list(found: Actions) -> list[Action]:
    assert found.scores is not None
    rows = zip(found.labels, found.segments.tolist(), found.scores.tolist(), strict=True)
    return [Action(label, start, end, score) for label, (start, end), score in rows]


def check_listing(all: object, threshold: Threshold | None) -> None:
    _check("all", all, all in (True, False), "True or False")
    if all and threshold is not None:
        raise UserError("--all keeps every score. Give either --all or --threshold.")


def _check_fps(fps: object) -> None:
    _check("fps", fps, isinstance(fps, Real | None), "a positive number")


def _check(name: str, value: object, sound: bool, expected: str) -> None:
    if not sound:
        raise UserError(f"{name} cannot be {value!r:.60}. Give {expected}.")
