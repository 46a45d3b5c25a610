"""One loader for each kind of feature file. None of them runs a pickle."""

import csv
import pickle
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dist_sstal.formats.text import read_lines

HDF5_ENDINGS = (".h5", ".hdf5")
_NOT_CHANNELS = ("", "index", "frame", "time", "timestamp")


def hdf5_videos(path: Path) -> list[str]:
    import h5py

    with h5py.File(path) as file:
        return list(file)


def load_hdf5(path: Path, video: str) -> np.ndarray:
    import h5py

    with h5py.File(path) as file:
        node = file[video]
        return np.asarray(_pick(node) if isinstance(node, h5py.Group) else node)


def _load_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _load_npz(path: Path) -> np.ndarray:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
        return _pick(arrays)


def _load_pt(path: Path) -> np.ndarray:
    import torch

    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:  # torch's own message advises running the pickle
        raise ValueError("it holds something other than tensors") from error
    tensor = _pick(content) if isinstance(content, dict) else content
    if not isinstance(tensor, torch.Tensor):
        raise ValueError(f"it holds a {type(tensor).__name__}, not a tensor")
    return (tensor if tensor.dtype == torch.float16 else tensor.float()).numpy(force=True)


def _load_csv(path: Path) -> np.ndarray:
    lines = read_lines(path)
    if not lines:
        raise ValueError("it is empty")
    delimiter = next((mark for mark in "\t;" if mark in lines[0]), ",")
    first = [cell.strip().lower() for cell in next(csv.reader(lines, delimiter=delimiter))]
    channels = None
    if _is_header(first):
        lines = lines[1:]
        channels = [at for at, name in enumerate(first) if name not in _NOT_CHANNELS]
    if not lines:
        raise ValueError("it has only a header")
    if delimiter != ",":
        lines = [line.replace(",", ".") for line in lines]
    return np.loadtxt(lines, delimiter=delimiter, quotechar='"', usecols=channels, ndmin=2)


def _is_header(cells: list[str]) -> bool:
    names = [cell for cell in cells if cell]
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:
        return True  # pandas numbers the columns that have no name
    return not any(name[0] in "+-.0123456789" or name in ("nan", "inf") for name in names)


def _pick(arrays: Mapping[str, Any]) -> Any:
    """The features among named arrays."""
    names = [name for name in arrays if name in ("features", "feats")] or list(arrays)
    if len(names) > 1:
        names = [name for name in names if np.ndim(arrays[name]) > 1]
    if len(names) != 1:
        raise ValueError(f"it holds the arrays {list(arrays)}, and one must be named 'features'")
    return arrays[names[0]]


LOADERS: dict[str, Callable[[Path], np.ndarray]] = {
    ".npy": _load_npy,
    ".npz": _load_npz,
    ".pt": _load_pt,
    ".csv": _load_csv,
}
