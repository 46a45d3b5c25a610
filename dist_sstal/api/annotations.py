"""The flags that say how to read annotations, which `pack` and `evaluate` share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.api.arguments import Location, items
from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry

type Columns = str | Mapping[str, str]
type Names = str | Sequence[str]
type Holdout = float | Location


def read_entries(
    path: Location,
    columns: Columns | None,
    fps: float | None,
    background: Names | None,
    holdout: Holdout | None,
) -> dict[str, Entry]:
    from dist_sstal.formats.annotations import read_annotations
    from dist_sstal.packing.subsets import hold_out

    held = _share_or_file(holdout) if holdout is not None else None
    names = items(background) if background else None
    entries = read_annotations(Path(path), columns=_headings(columns), fps=fps, background=names)
    return hold_out(entries, held) if held else entries


def _headings(columns: Columns | None) -> dict[str, str]:
    if isinstance(columns, Mapping):
        return dict(columns)
    pairs = [item.partition("=") for item in items(columns or "")]
    if not all(heading for _, _, heading in pairs):
        raise UserError(f"--columns {columns}: write video=COL,start=COL,end=COL,label=COL.")
    return {field.strip(): heading for field, _, heading in pairs}


def _share_or_file(holdout: Holdout) -> float | Path:
    try:
        share = float(str(holdout))
    except ValueError:
        return Path(str(holdout))
    if not 0 < share < 1:
        raise UserError(f"--holdout {holdout}: give a share between 0 and 1, or a file of ids.")
    return share
