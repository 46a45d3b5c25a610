"""Features from video files. Only this module imports without the `video` extra."""

from collections.abc import Iterable
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.id_lists import ids_of

VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".3gp", ".mxf"),
)


def find_videos(paths: Iterable[Path]) -> dict[str, Path]:
    """The given files, and the videos anywhere under the given folders, sorted by id."""
    given, files = list(paths), []
    for path in given:
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        files += _videos_under(path) if path.is_dir() else [path]
    # Below one folder, a video's id does not depend on which of its namesakes are there yet.
    return ids_of(files, given[0] if len(given) == 1 else None)


def _videos_under(folder: Path) -> list[Path]:
    files = [file for file in folder.rglob("[!.]*") if file.suffix.lower() in VIDEO_ENDINGS]
    if not files:
        endings = ", ".join(VIDEO_ENDINGS)
        raise UserError(f"{folder} holds no videos. Give files that end in {endings}.")
    return files
