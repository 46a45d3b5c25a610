"""Choosing what to label next."""

import itertools
import os
from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.api.arguments import Count, Location, command
from dist_sstal.errors import tell
from dist_sstal.plugins import Plugin

if TYPE_CHECKING:
    from dist_sstal.tools.suggest import Suggestion


@command
def suggest(
    run: Location,
    *,
    count: Count = 5,
    data: Location | None = None,
    out: Location | None = None,
    backbone: Plugin | None = None,
) -> list[Suggestion]:
    """List the unlabelled videos most worth labelling, and write proposals to correct.

    Args:
        run: A finished run.
        count: How many videos.
        data: The packed data, if it has moved or grown since the run.
        out: The file for the teacher's proposals. By default, a new suggestions.csv in the run.
        backbone: Your own backbone as MODULE:CLASS, if the model has one.
    """
    from dist_sstal.formats.detections import check_detections_path, write_detections
    from dist_sstal.runs.folder import RunFolder
    from dist_sstal.tools import suggest as suggesting
    from dist_sstal.training.whole_run import opened

    run, out = Path(run), Path(out) if out else None
    names = (run / f"suggestions{f'-{n}' if n > 1 else ''}.csv" for n in itertools.count(1))
    out = out or next(path for path in names if not path.exists())
    check_detections_path(out, count)
    with opened(os.fspath(data) if data else RunFolder(run).saved_config().data) as packed:
        chosen = suggesting.suggest(packed, run, count, backbone)
    write_detections(out, {one.id: one.proposals for one in chosen})
    tell(f"The teacher's proposals for them are in {out}.")
    return chosen
