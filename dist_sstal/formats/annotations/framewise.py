"""A folder with one text file a video and one class name a frame, as in action segmentation."""

import logging
from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import clean, read_lines

# What GTEA, Breakfast and 50 Salads call the frames outside any action.
BACKGROUND = ("background", "SIL", "action_start", "action_end")
_log = logging.getLogger(__name__)


def read(folder: Path, fps: float | None, background: Collection[str] | None) -> dict[str, Entry]:
    files = sorted(folder.glob("[!.]*.txt"))
    if not files:
        raise UserError(
            f"{folder} holds no .txt files. Give an annotation file, or a folder of THUMOS14's "
            "class files or of frame-wise labels."
        )
    if fps is None:
        raise UserError(f"{folder} has one label a frame. Give the frames per second with --fps.")
    background = BACKGROUND if background is None else background
    entries, left_out = {}, set()
    for file in files:
        rows, frame = [], 0
        for label, run in groupby(map(clean, read_lines(file) or [""])):
            if not label:
                raise UserError(f"{file}, line {frame + 1} is empty. Give every frame a label.")
            first, frame = frame, frame + len(list(run))
            if label in background:
                left_out.add(label)
            else:
                rows.append((label, first / fps, frame / fps))
        entries[file.stem] = Entry(from_rows(rows), fps=fps, duration=frame / fps)
    if left_out:
        _log.warning(f"Read as background (see --background): {', '.join(sorted(left_out))}.")
    return entries
