"""Features from video files. Only this module imports without the `video` extra."""

from collections.abc import Iterable
from pathlib import Path

from dist_sstal.errors import UserError

VIDEO_ENDINGS = (
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".3gp", ".mxf"),
)


def find_videos(paths: Iterable[Path]) -> dict[str, Path]:
    """The given files, and the videos anywhere under the given folders, sorted by id."""
    found: dict[str, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"{path} does not exist. Check the path.")
        for file in _videos_under(path) if path.is_dir() else [path]:
            if found.setdefault(file.stem, file).resolve() != file.resolve():
                raise UserError(f"{found[file.stem]} and {file} share an id. Rename one.")
    return dict(sorted(found.items()))


def _videos_under(folder: Path) -> list[Path]:
    files = [file for file in folder.rglob("[!.]*") if file.suffix.lower() in VIDEO_ENDINGS]
    if not files:
        endings = ", ".join(VIDEO_ENDINGS)
        raise UserError(f"{folder} holds no videos. Give files that end in {endings}.")
    return files
