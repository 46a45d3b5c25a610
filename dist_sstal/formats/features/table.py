"""A feature table once it is read: columns of numbers by name, and its clock."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.features.clock import Clock

EMPTY = "empty"
_NEVER_BY_POSITION = re.compile(r"index|frame|time|timestamp|unnamed column \d+", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    columns: dict[str, np.ndarray]  # all that hold numbers, with NaN where one is missing
    left_out: dict[str, str]  # why a column is no channel, as far as this file shows
    named: bool  # otherwise its columns are called "column 1" and so on
    clock: Clock | None

    @property
    def channels(self) -> list[str]:
        return [name for name in self.columns if name not in self.left_out]

    @property
    def shape(self) -> tuple[int, int]:
        return len(next(iter(self.columns.values()))), len(self.channels)

    def pick(self, names: Sequence[str] | None, width: int, source: object) -> list[np.ndarray]:
        """The columns of these `names`. Where either side has none, `width` columns in order."""
        if names and (self.named or {*names} <= self.columns.keys()):
            return [self.columns[name] for name in self.spelling(names, source)]
        # Features without names may have been made of columns that would be left out here.
        gapless = [name for name in self.columns if self.left_out.get(name, EMPTY) == EMPTY]
        everything = [name for name in self.columns if not _NEVER_BY_POSITION.fullmatch(name)]
        for choice in (self.channels, gapless, everything):
            if len(choice) == width:
                return [self.columns[name] for name in choice]
        if self.named:
            raise UserError(
                f"{source} has {len(self.channels):,} channels ({some_of(self.channels, 12)}), "
                f"but {width:,} are expected. Give all recordings the same columns."
            )
        return [self.columns[name] for name in self.channels]  # it may hold time across

    def spelling(self, names: Sequence[str], source: object) -> list[str]:
        """This table's headings for `names`, from which they may differ in case and spacing."""
        uses = Counter(map(plain, self.columns))
        own = {plain(name): name for name in self.columns if uses[plain(name)] == 1}
        found = [name if name in self.columns else own.get(plain(name), name) for name in names]
        if missing := [name for name in found if name not in self.columns]:
            raise UserError(
                f"{source} has no numbers under {some_of(missing, 12)}. Its columns of numbers "
                f"are {some_of([*self.columns], 12)}. Name the channels alike in all recordings."
            )
        return found


def plain(heading: str) -> str:
    return re.sub(r"[\s_]", "", heading.casefold())
