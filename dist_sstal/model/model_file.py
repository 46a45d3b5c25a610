"""`model.safetensors`: the weights, and in its header all else that prediction needs."""

import math
from collections.abc import Mapping
from pathlib import Path

import orjson
import pydantic
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from dist_sstal.config import Decode, Model
from dist_sstal.errors import UserError
from dist_sstal.files import write_whole
from dist_sstal.formats.extractor_record import Extractor
from dist_sstal.model.detector import Detector
from dist_sstal.store.reader import PackedData
from dist_sstal.timeline import Timeline

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"
_HEADER_KEY = "dist_sstal"
Weights = dict[str, Tensor]


class ModelCard(pydantic.BaseModel):
    version: int = FORMAT_VERSION
    model: Model
    decode: Decode
    channels: int
    classes: list[str]
    stride: float
    window: float
    fps: float | None  # the training videos' frame rate, if they shared one
    extractor: Extractor | None = None
    coexisting: list[tuple[int, int]] | None = None  # classes seen on one span; None if unknown
    threshold: float = 0.3  # the score from which a detection is worth showing

    def timeline(self, fps: float | None = None) -> Timeline:
        if fps is not None and not 0 < fps < math.inf:
            raise UserError(f"fps {fps} is not a frame rate. Give a positive number.")
        fps = fps or self.fps
        if fps is None:
            raise UserError("The model's training videos had several frame rates. Give --fps.")
        return Timeline(self.stride, self.window, fps)

    def check_fits(self, data: PackedData) -> None:
        self.check_extractor(data.manifest.extractor, data.folder)
        for name in ("channels", "stride", "window"):
            theirs, ours = getattr(data.manifest, name), getattr(self, name)
            if theirs != ours:
                raise UserError(
                    f"{data.folder} has {name} {theirs:g}, but the model was trained with "
                    f"{ours:g}. Use features from the model's extractor."
                )

    def check_extractor(self, other: Extractor | None, source: object) -> None:
        if self.extractor and other and not self.extractor.same_features(other):
            raise UserError(
                f"{source} was extracted by {other}, but the model was trained on features from "
                f"{self.extractor}. Extract again with the model's settings."
            )

    def build(self, weights: Mapping[str, Tensor] | None = None) -> Detector:
        """A detector with `weights`, which it takes over, or else freshly initialised."""
        if weights is None:
            return Detector(self.model, self.channels, len(self.classes))
        with torch.device("meta"):
            detector = self.build()
        detector.load_state_dict(weights, assign=True)
        return detector


def save_model(path: Path, card: ModelCard, weights: Mapping[str, Tensor]) -> None:
    header = {_HEADER_KEY: card.model_dump_json()}
    write_whole(path, safetensors.torch.save(dict(weights), header))


def load_model(path: Path) -> tuple[ModelCard, Detector]:
    """Open a model file, or the one in a run folder."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"There is no model at {path}. Name a finished run or its {FILE_NAME}.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            fields = orjson.loads(file.metadata()[_HEADER_KEY])
        if fields["version"] > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer dist-sstal. Upgrade to read it.")
        card = ModelCard.model_validate(fields)
        return card, card.build(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise UserError(
            f"{path} is damaged or not a dist-sstal model. Name the {FILE_NAME} of a run."
        ) from error
