"""What made a folder of features. It travels with them, so that nobody types a stride."""

from pathlib import Path

import pydantic
from pydantic import PositiveFloat, PositiveInt

from dist_sstal.errors import UserError
from dist_sstal.files import write_whole
from dist_sstal.formats.text import checked, read_json
from dist_sstal.timeline import Timeline

# The version also says how frames are prepared. A record has the lowest one that fits.
# 1: squeezed to a square, and normalised by the backbone's stated mean and deviation alone.
# 2: coloured as by the backbone's own processor. With a `size`, frames keep their shape.
FORMAT_VERSION = 2
FILE_NAME = "extractor.json"


class Extractor(pydantic.BaseModel):
    """`stride` and `window` count frames of a clock of `fps`, whatever a video's own rate."""

    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False)

    version: int = FORMAT_VERSION
    backbone: str  # a Hugging Face id or a folder
    checksum: str  # of the backbone's weights, input size and normalisation
    fps: PositiveFloat
    stride: PositiveInt
    window: PositiveInt
    size: PositiveInt | None = pydantic.Field(None, exclude_if=lambda size: size is None)

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.stride, self.window, self.fps)

    def same_features(self, other: Extractor) -> bool:
        """A backbone may move or be renamed: its checksum is compared instead."""
        return self.model_dump(exclude={"backbone"}) == other.model_dump(exclude={"backbone"})

    def __str__(self) -> str:
        clock = f"{self.fps:g} fps, stride {self.stride}, window {self.window}"
        form = f"size {self.size}" if self.size else f"version {self.version}"
        return f"{self.backbone} (checksum {self.checksum[:8]}, {clock}, {form})"


def read_extractor(folder: Path) -> Extractor | None:
    """The record in a folder that `extract` wrote; None for features from elsewhere."""
    path = folder / FILE_NAME
    if not path.is_file():
        return None
    form = pydantic.TypeAdapter(Extractor)
    extractor = checked(form, read_json(path), path, "the file that `dist-sstal extract` wrote")
    if extractor.version > FORMAT_VERSION:
        raise UserError(f"{folder} was extracted by a newer dist-sstal. Upgrade to read it.")
    return extractor


def write_extractor(folder: Path, extractor: Extractor) -> None:
    write_whole(folder / FILE_NAME, extractor.model_dump_json(indent=2).encode() + b"\n")
