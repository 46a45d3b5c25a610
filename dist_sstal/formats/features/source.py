"""Where one video's features are. Nothing is read until `load`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.features.arrays import LOADERS, from_tensor, load_hdf5
from dist_sstal.formats.features.table import Table

TABLE_ENDINGS = (".csv", ".tsv")
type Loaded = np.ndarray | Table


class Source(Protocol):
    """As text, it names the place for a message."""

    def load(self) -> Loaded: ...

    def stamp(self) -> tuple[int, int]:
        """Its size in bytes, and a number that changes when its content does."""


@dataclass(frozen=True, slots=True)
class FeatureSource:
    """A file, or one of the `entries` of an HDF5 file."""

    path: Path
    entry: str | None = None
    entries: int = 1

    def __str__(self) -> str:
        return str(self.path) if self.entry is None else f"{self.path} (entry {self.entry})"

    def load(self) -> Loaded:
        ending = self.path.suffix.lower()
        if ending in TABLE_ENDINGS:
            from dist_sstal.formats.features import columns, table_text  # pandas is slow to import

            return columns.table_of(*table_text.read_cells(self.path), self)
        with reading(self):
            if self.entry is not None:
                return load_hdf5(self.path, self.entry)
            with self.path.open("rb") as file:
                return LOADERS[ending](file)

    def stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size // self.entries, status.st_mtime_ns


@dataclass(frozen=True, slots=True, eq=False)
class InMemory:
    """An array, a tensor, nested lists or a data frame."""

    values: Any
    name: str = "The array"

    def __str__(self) -> str:
        return self.name

    def load(self) -> Loaded:
        if hasattr(self.values, "columns"):
            from dist_sstal.formats.features import columns

            return columns.table_of(*columns.cells_of(self.values), self)
        with reading(self):
            is_tensor = hasattr(self.values, "requires_grad")
            return from_tensor(self.values) if is_tensor else np.asarray(self.values)

    def stamp(self) -> tuple[int, int]:
        return getattr(self.values, "nbytes", 0), time.time_ns()


@contextmanager
def reading(source: object) -> Iterator[None]:
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # each library has its own many errors for a damaged file
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise UserError(
            f"{source} cannot be read: {cause}. Save it again as one array of numbers."
        ) from error
