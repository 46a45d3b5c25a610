"""All that prediction needs besides the weights."""

from typing import TYPE_CHECKING, Self

import pydantic

from dist_sstal.config import Decode, Model
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import Extractor
from dist_sstal.formats.features import Layout
from dist_sstal.model.plain_card import TimeBase

if TYPE_CHECKING:
    from dist_sstal.store.reader import PackedData

FORMAT_VERSION = 2


class ModelCard(TimeBase, pydantic.BaseModel):
    version: int = FORMAT_VERSION
    model: Model
    decode: Decode
    channels: int
    classes: list[str]
    stride: float
    window: float
    fps: float | None  # the training videos' frame rate, if they shared one
    layout: Layout = Layout()
    extractor: Extractor | None = None
    labeled_checksums: list[int] = []  # of the features of the videos whose labels it learned
    coexisting: list[tuple[int, int]] | None = None  # classes seen on one span; None if unknown
    presence: list[float] = []  # for each class, the share of videos that hold it
    presence_rows: int = 1  # the length of video from which that is so
    threshold: float = 0.3  # the score from which a detection is worth showing
    class_thresholds: dict[str, float] = {}  # for the classes that need a higher one

    @classmethod
    def of(cls, card: ModelCard) -> Self:
        """`card` with all its methods, even if it is the plain one of an exported model."""
        return cls.model_validate(card, from_attributes=True)

    def check_fits(self, data: PackedData) -> None:
        self.check_extractor(data.manifest.extractor, data.folder)
        self.layout.check_same(data.manifest.layout, data.folder)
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
                f"{self.extractor}. Extract again, with --like and the model's path."
            )
