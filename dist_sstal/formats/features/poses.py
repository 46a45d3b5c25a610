"""The tables of pose trackers. All their coordinates and confidences are channels."""

from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.features.clock import Clock
from dist_sstal.formats.features.table import Table

if TYPE_CHECKING:
    import pandas as pd

MAX_TRACKS = 100


def is_deeplabcut(headings: list[list[str]]) -> bool:
    return len(headings) > 1 and headings[-1][0] == "coords"


def is_sleap(names: list[str]) -> bool:
    return {"track", "frame_idx"} <= {*names}


def deeplabcut(columns: dict[str, np.ndarray], names: list[str], source: object) -> Table:
    """A row for each frame, under a heading row each for animal, body part and coordinate."""
    frames = columns.pop(names[0], None)
    columns = {name: own for name, own in columns.items() if not name.startswith("unnamed column")}
    if frames is None or not columns or not _are_frames(frames) or (np.diff(frames) <= 0).any():
        raise UserError(
            f"{source} looks like DeepLabCut's, but its rows are not a video's frames in order. "
            "Give the CSV that analyze_videos writes."
        )
    return Table(columns, {}, True, Clock("frame", frames.astype(np.float64), 1, counts=True))


def sleap(columns: dict[str, np.ndarray], tracks: pd.Series, source: object) -> Table:
    """A row for each animal that is seen in a frame. Each track gets its own channels."""
    frames, _ = columns.pop("frame_idx", None), columns.pop("track", None)
    if frames is None or not columns or not _are_frames(frames):
        raise UserError(f"{source} looks like SLEAP's, but lacks frame numbers or points.")
    seen, row = np.unique(frames, return_inverse=True)
    animals, track = np.unique(tracks.astype("str").fillna("").to_numpy(), return_inverse=True)
    if len(animals) > MAX_TRACKS or len(np.unique(row * len(animals) + track)) < len(row):
        raise UserError(
            f"{source} does not have one track for each animal. Track and proofread them in "
            "SLEAP, and export the analysis CSV again."
        )
    wide = {}
    for number, animal in enumerate(animals):
        own = track == number
        for name, values in columns.items():
            column = np.full(len(seen), np.nan)
            column[row[own]] = values[own]
            wide[f"{animal} {name}".strip() if len(animals) > 1 else name] = column
    return Table(wide, {}, True, Clock("frame_idx", seen.astype(np.float64), 1, counts=True))


def _are_frames(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and ((values >= 0) & (values % 1 == 0)).all())
