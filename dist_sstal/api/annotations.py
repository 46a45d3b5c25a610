"""The flags that say how to read annotations, which `pack` and `evaluate` share."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, runtime_checkable

from pydantic import InstanceOf

from dist_sstal.api.arguments import Location, items
from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry


@runtime_checkable
class DataFrame(Protocol):
    """A table of pandas, polars or the like."""

    @property
    def columns(self) -> Any: ...


type InMemory = InstanceOf[Mapping] | InstanceOf[list] | InstanceOf[tuple] | InstanceOf[DataFrame]
type Annotations = Location | InMemory
type Columns = str | Mapping[str, str]
type Names = str | Sequence[str]
type Holdout = float | Location
type Unit = Literal["seconds", "milliseconds", "frames", "frames0"]


def read_entries(
    annotations: Annotations,
    columns: Columns | None,
    fps: float | None,
    background: Names | None,
    holdout: Holdout | None,
    *,
    tiers: Names | None = None,
    point_seconds: float | None = None,
    unit: Unit | None = None,
    label_fps: float | None = None,
    settled: Mapping[str, bool] | None = None,
    for_training: bool = False,
) -> dict[str, Entry]:
    from dist_sstal.formats.annotations import annotations_in_memory, read_annotations
    from dist_sstal.packing.subsets import hold_out

    held = share_or_file(holdout) if holdout is not None else None
    names = items(background) if background else None
    if isinstance(annotations, str | PathLike):
        path = Path(annotations)
        entries = read_annotations(
            path,
            columns=_headings(columns),
            fps=fps,
            label_fps=label_fps,
            unit=unit,
            background=names,
            tiers=items(tiers or ()),
            point_seconds=point_seconds,
            for_training=for_training,
        )
    elif columns:
        raise UserError("columns is for files. In memory, name them video, start, end and label.")
    elif tiers or unit not in (None, "seconds"):
        raise UserError("tiers and unit are for files. In memory, give actions in seconds.")
    else:
        entries = annotations_in_memory(annotations, point_seconds, names)
    return hold_out(entries, held, settled) if held else entries


def _headings(columns: Columns | None) -> dict[str, str]:
    if isinstance(columns, Mapping):
        return dict(columns)
    pairs = [item.partition("=") for item in items(columns or "")]
    if not all(heading for _, _, heading in pairs):
        raise UserError(f"--columns {columns}: write video=COL,start=COL,end=COL,label=COL.")
    return {field.strip(): heading for field, _, heading in pairs}


def share_or_file(holdout: Holdout) -> float | Path:
    try:
        share = float(str(holdout))
    except ValueError:
        return Path(str(holdout))
    if not 0 < share < 1:
        raise UserError(f"--holdout {holdout}: give a share between 0 and 1, or a file of ids.")
    return share
