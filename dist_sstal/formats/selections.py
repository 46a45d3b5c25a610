"""The files of `--labeled` and `--groups`, which choose among annotated videos."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.id_lists import read_ids, spellings
from dist_sstal.formats.sheets import sheets_of
from dist_sstal.formats.stretches import union
from dist_sstal.formats.tables import Table, has_columns, read_table

_STRETCH = ("video", "start", "end")


def read_labeled(path: Path) -> dict[str, np.ndarray | None]:
    """Each listed video's stretches, or None for all of it.

    The file is a list of ids or a table `video,start,end`, where empty times mean the whole video.
    """
    if not any(has_columns(sheet, ["start", "end"]) for sheet in sheets_of(path)):
        return dict.fromkeys(read_ids(path))
    table = _with_rows(read_table(path, _STRETCH))
    spans: dict[str, list[tuple[float, float]]] = defaultdict(list)
    whole = set()
    for row in table.rows:
        own = spans[video := table.name(row, "video")]
        if len(row.cells) == 1:
            whole.add(video)
            continue
        start, end = table.seconds(row, "start"), table.seconds(row, "end")
        if end <= start:
            raise table.error(row, f"the stretch ends at {end:g} s. End it after {start:g} s.")
        own.append((start, end))
    return {
        video: None if whole & {*names} else union(np.concatenate([spans[n] for n in names]))
        for video, names in spellings(spans).items()
    }


def read_groups(path: Path) -> dict[str, str]:
    """Each video's group, such as its animal or person, from a table `video,group`."""
    table = _with_rows(read_table(path, ["video", "group"]))
    named = [table.name(row, "video") for row in table.rows]
    video_of = {name: video for video, names in spellings(named).items() for name in names}
    groups: dict[str, str] = {}
    spelled: dict[str, str] = {}  # `Mouse 3` and `mouse3` apart would leak between folds
    for name, row in zip(named, table.rows, strict=True):
        group = table.name(row, "group")
        group = spelled.setdefault("".join(group.casefold().split()), group)
        if (before := groups.setdefault(video_of[name], group)) != group:
            raise table.error(row, f"{name} is in {group} here and in {before} above. Keep one.")
    return groups


def _with_rows(table: Table) -> Table:
    if not table.rows:
        raise UserError(f"{table.source} lists no videos. Write a row for each.")
    return table
