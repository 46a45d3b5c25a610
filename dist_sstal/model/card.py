"""All that prediction needs besides the weights."""

import math

import pydantic

from dist_sstal.config import Decode, Model
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import Extractor
from dist_sstal.store.reader import PackedData
from dist_sstal.timeline import Timeline

FORMAT_VERSION = 2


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
