"""Features that are arrays: a loader for each kind of file, and their one form. No pickle runs."""

import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from dist_sstal.errors import UserError

HDF5_ENDINGS = (".h5", ".hdf5")
_POSE_TOOLS = {"df_with_missing": "DeepLabCut", "track_occupancy": "SLEAP"}  # by an entry's name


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


def is_finite(values: np.ndarray) -> bool:
    if values.dtype == np.float16:  # NumPy is slow on float16, so look at the exponent's bits
        return bool((values.view(np.uint16) & 0x7C00).max() != 0x7C00)
    return bool(np.isfinite(values).all())


def hdf5_videos(path: Path) -> list[str]:
    import h5py

    with h5py.File(path) as file:
        names = list(file)
    for sign in _POSE_TOOLS.keys() & names:
        tool = _POSE_TOOLS[sign]
        raise UserError(
            f"{path} is {tool}'s own file. Have {tool} export it as CSV, and give that."
        )
    return names


def load_hdf5(path: Path, video: str) -> np.ndarray:
    import h5py

    with h5py.File(path) as file:
        node = file[video]
        return np.asarray(_pick(node) if isinstance(node, h5py.Group) else node)


def _load_npy(file: IO[bytes]) -> np.ndarray:
    return np.lib.format.read_array(file, allow_pickle=False)


def _load_npz(file: IO[bytes]) -> np.ndarray:
    with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        return _pick(arrays)


def _load_pt(file: IO[bytes]) -> np.ndarray:
    import torch

    try:
        content = torch.load(file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # torch's own message advises running the pickle
        raise ValueError("it holds something other than tensors") from error
    tensor = _pick(content) if isinstance(content, dict) else content
    if not isinstance(tensor, torch.Tensor):
        raise ValueError(f"it holds a {type(tensor).__name__}, not a tensor")
    return from_tensor(tensor)


def from_tensor(tensor: Any) -> np.ndarray:
    import torch

    return (tensor if tensor.dtype == torch.float16 else tensor.float()).numpy(force=True)


def _pick(arrays: Mapping[str, Any]) -> Any:
    """The features among named arrays."""
    names = [name for name in arrays if name in ("features", "feats")] or list(arrays)
    if len(names) > 1:
        names = [name for name in names if np.ndim(arrays[name]) > 1]
    if len(names) != 1:
        raise ValueError(f"it holds the arrays {list(arrays)}, and one must be named 'features'")
    return arrays[names[0]]


LOADERS: dict[str, Callable[[IO[bytes]], np.ndarray]] = {
    ".npy": _load_npy,
    ".npz": _load_npz,
    ".pt": _load_pt,
}
