"""Files that can be told for what they are but not read, and what to do about each."""

import re
from pathlib import Path
from typing import Any

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.reading import TABLE_TO_MAKE
from dist_sstal.formats.sheets import Sheet

_BY_ENDING = {
    ".boris": "a BORIS project. In BORIS, export its aggregated events and give that file.",
    ".aup3": "an Audacity project. In Audacity, export its labels and give that file.",
    ".textgrid": "a Praat TextGrid. Import it in ELAN, and give the .eaf file.",
}
_TIME = re.compile(r"[\d:]+([.,]\d+)?")
_LISTED_ACTIONS = re.compile(r"\S+ [\d.]+ [\d.]+(;\S+ [\d.]+ [\d.]+)*")


def refuse_by_ending(path: Path) -> None:
    if what := _BY_ENDING.get(path.suffix.lower()):
        raise UserError(f"{path} is {what}")


def describe_json(path: Path, content: Any) -> str | None:
    own = content.values() if isinstance(content, dict) else content
    first = next(iter(own), None) if isinstance(content, dict | list) else None
    if isinstance(content, dict) and "results" in content:
        return f"{path} holds no annotations, but detections. {TABLE_TO_MAKE}"
    if not isinstance(first, dict):
        return None
    if "actions" in first:
        seems = "list all of a video's actions under 'actions', as Charades' JSON does"
        return f"{path} seems to {seems}. {TABLE_TO_MAKE}"
    if "annotation_id" in first:
        return f"{path} seems to be Label Studio's JSON-MIN. Export the project as JSON."
    return None


def describe_sheet(sheet: Sheet) -> str | None:
    rows = [record.cells for record in sheet.early]
    tabbed = [record.cells for record in sheet.early if record.delimiter == "\t"]
    if rows and "VGG Image Annotator" in rows[0][0]:
        return f"{sheet} seems to be VIA's CSV export. Save the project in VIA, and give its JSON."
    if any("actions" in cells for cells in rows) and any(
        _LISTED_ACTIONS.fullmatch(cell) for cells in rows for cell in cells
    ):
        seems = "hold all of a video's actions in one cell, as Charades' table does"
        return f"{sheet} seems to {seems}. {TABLE_TO_MAKE}"
    if tabbed and all(_is_elan_row(cells) for cells in tabbed):
        return (
            f"{sheet} has no header, and seems to be ELAN's tab-delimited export, whose time "
            f"columns vary. Give the .eaf file instead. Or: {TABLE_TO_MAKE}"
        )
    return None


def _is_elan_row(cells: list[str]) -> bool:
    times = [bool(_TIME.fullmatch(cell)) for cell in cells]
    return len(cells) > 3 and "STATE" not in cells and not times[0] and sum(times) >= 2
