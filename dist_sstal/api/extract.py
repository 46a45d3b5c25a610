"""Turning video files into features."""

from pathlib import Path

from dist_sstal.api.arguments import Location, command
from dist_sstal.errors import UserError

MAX_FPS = 1000


@command
def extract(
    *video: Location,
    out: Location,
    backbone: str | None = None,
    fps: float | None = None,
    stride: int | None = None,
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
    """
    from dist_sstal.video import find_videos

    if fps is not None and not 0 < fps <= MAX_FPS:
        raise UserError(f"--fps {fps:g}: give a number above 0 and up to {MAX_FPS}.")
    if stride is not None and stride < 1:
        raise UserError(f"--stride {stride}: give a positive number.")
    videos = find_videos(map(Path, video))  # refuse a mistake before the slow imports
    from dist_sstal.video.feature_folder import extract_into

    return extract_into(Path(out), videos, backbone, fps, stride)
