"""Finding users' features and bringing them into one form: finite `[time, channels]`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.features.arrays import HDF5_ENDINGS, LOADERS, hdf5_videos, load_hdf5
from dist_sstal.formats.features.layout import Layout as Layout

ENDINGS = (*LOADERS, *HDF5_ENDINGS)


@dataclass(frozen=True, slots=True)
class FeatureSource:
    """Where one video's features are: a file, or an entry of an HDF5 file."""

    path: Path
    entry: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.entry is None else f"{self.path} (entry {self.entry})"

    def read(self, channels: int | None = None, *, channels_first: bool = False) -> np.ndarray:
        return as_features(self._load(), self, channels, channels_first)

    def _load(self) -> np.ndarray:
        with _reading(self):
            if self.entry is not None:
                return load_hdf5(self.path, self.entry)
            return LOADERS[self.path.suffix.lower()](self.path)


def as_features(
    stored: np.ndarray, source: object, channels: int | None = None, channels_first: bool = False
) -> np.ndarray:
    """Finite `[time, channels]`: float16 as stored, anything else as float32.

    `channels` settles the layout, except of a square array, where `channels_first` does.
    """
    values = _matrix(stored, source)
    if channels is not None:
        if channels not in values.shape:
            raise UserError(
                f"{source} has shape {list(stored.shape)}, but [time, {channels}] is expected. "
                "Use the same extractor for all videos."
            )
        if len(values) == channels and (channels_first or values.shape[1] != channels):
            values = values.T
    half = values.dtype.kind == "f" and values.itemsize == 2
    with np.errstate(over="ignore"):
        values = np.ascontiguousarray(values, "<f2" if half else "<f4")
    if not is_finite(values):
        row = np.isfinite(values).all(axis=1).argmin()
        raise UserError(
            f"{source} has a value that is NaN, infinite or beyond float32 in row {row}. "
            "Extract this video again."
        )
    return values


def _matrix(stored: np.ndarray, source: object) -> np.ndarray:
    axes = [size for size in stored.shape if size != 1]
    if stored.dtype.kind not in "fiub" or not stored.size or not stored.ndim or len(axes) > 2:
        raise UserError(
            f"{source} holds {stored.dtype} of shape {list(stored.shape)}. Save real numbers "
            "as [time, channels], averaged over any other axes."
        )
    if stored.ndim <= 2:
        return stored.reshape(len(stored), -1)
    return stored.reshape([1, 1, *axes][-2:])


def find_features(path: Path) -> dict[str, FeatureSource]:
    """The videos in a feature file, an HDF5 file or a folder of them, by id."""
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    files = sorted(path.glob("[!.]*")) if path.is_dir() else [path]
    found: dict[str, FeatureSource] = {}
    for file in files:
        for video, source in _videos_in(file).items():
            if video.encode(errors="replace").decode() != video:
                raise UserError(f"The name of {str(source)!a} is not UTF-8. Rename it.")
            if found.setdefault(video, source) is not source:
                raise UserError(f"Both {found[video]} and {source} hold video {video}. Keep one.")
    if not found:
        raise UserError(f"{path} holds no features. Give files that end in {', '.join(ENDINGS)}.")
    return found


def read_features(path: Path, channels: int | None = None) -> np.ndarray:
    """The features in a file of one video; see `as_features`."""
    source, *others = find_features(path).values()
    if others:
        raise UserError(f"{path} holds {len(others) + 1:,} videos. Give a file with one.")
    return source.read(channels)


def is_finite(values: np.ndarray) -> bool:
    if values.dtype == np.float16:  # NumPy is slow on float16, so look at the exponent's bits
        return bool((values.view(np.uint16) & 0x7C00).max() != 0x7C00)
    return bool(np.isfinite(values).all())


def _videos_in(file: Path) -> dict[str, FeatureSource]:
    if file.suffix.lower() in HDF5_ENDINGS:
        with _reading(file):
            return {video: FeatureSource(file, video) for video in hdf5_videos(file)}
    return {file.stem: FeatureSource(file)} if file.suffix.lower() in LOADERS else {}


@contextmanager
def _reading(source: object) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each library has its own many errors for a damaged file
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise UserError(
            f"{source} cannot be read: {cause}. Save it again as one array of numbers."
        ) from error
