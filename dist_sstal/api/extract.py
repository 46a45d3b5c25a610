"""Turning video files into features."""

from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.api.arguments import Location, command
from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.extractor_record import Extractor

MAX_FPS = 1000
SIZES = range(14, 1037)  # from one patch to 74 by 74


@command
def extract(
    *video: Location,
    out: Location,
    backbone: str | None = None,
    fps: float | None = None,
    stride: int | None = None,
    size: int | None = None,
    like: Location | None = None,
    device: str = "auto",
) -> str:
    """Turn video files into features for pack. The same command again skips finished videos.

    Args:
        video: Video files, or folders with videos anywhere under them.
        out: The folder for one .npy file a video. Flags left out keep the values it was begun with.
        backbone: An image or video model, as a Hugging Face id or a folder. By default,
            facebook/dinov2-small.
        fps: Frames taken each second, whatever a video's own rate. By default, 4 for an image
            model and 16 for a video model.
        stride: Such frames from one feature row to the next. By default, 1 for an image model
            and 4 for a video model.
        size: For DINOv2, frames keep their shape and get about as many pixels as a square of
            this side. By default 168; more shows smaller things, and takes longer.
        like: A run, a model file or a folder of features. Makes features of the same kind.
        device: auto, cpu or cuda. auto is cuda where the machine has a GPU that works.
    """
    from dist_sstal.video import find_videos

    if fps is not None and not 0 < fps <= MAX_FPS:
        raise UserError(f"--fps {fps:g}: give a number above 0 and up to {MAX_FPS}.")
    if stride is not None and stride < 1:
        raise UserError(f"--stride {stride}: give a positive number.")
    if size is not None and size not in SIZES:
        raise UserError(f"--size {size}: give a number from {SIZES[0]} to {SIZES[-1]}.")
    videos = find_videos(map(Path, video))  # refuse a mistake before the slow imports
    usual = _extractor_of(Path(like)) if like else None
    from dist_sstal.video.feature_folder import extract_into

    flags = {"backbone": backbone, "fps": fps, "stride": stride, "size": size}
    given = {name: value for name, value in flags.items() if value is not None}
    return extract_into(Path(out), videos, given, usual, device)


def _extractor_of(path: Path) -> Extractor:
    from dist_sstal.formats.extractor_record import read_extractor
    from dist_sstal.model.model_file import read_model

    if extractor := read_extractor(path) or read_model(path)[0].extractor:
        return extractor
    raise UserError(f"The features of {path} did not come from extract. Leave out --like.")
