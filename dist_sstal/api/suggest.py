"""Choosing what to label next."""

import itertools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pydantic

from dist_sstal.api.arguments import Count, Location, command
from dist_sstal.errors import UserError, tell
from dist_sstal.plugins import Plugin

if TYPE_CHECKING:
    from dist_sstal.segments import Actions
    from dist_sstal.tools.suggest import Stretch, Suggestion

type Minutes = Annotated[float, pydantic.Field(ge=0.01, le=1e6)]
USUAL_COUNT = 5


@command
def suggest(
    run: Location,
    *,
    count: Count | None = None,
    minutes: Minutes | None = None,
    data: Location | None = None,
    out: Location | None = None,
    media: Location | None = None,
    backbone: Plugin | None = None,
) -> list[Suggestion] | list[Stretch]:
    """List the videos or stretches most worth labelling, and write proposals to correct.

    Args:
        run: A finished run.
        count: How many videos. By default 5.
        minutes: In place of whole videos, stretches that last up to this long together.
        data: The packed data, if it has moved or grown since the run.
        out: The file for the model's proposals, ending in .csv, .eaf (ELAN), .txt (Audacity) or
            label-studio.json. By default, a new suggestions.csv in the run.
        media: The folder of recordings that ELAN or Label Studio should play.
        backbone: Your own backbone as MODULE:CLASS, if the model has one.
    """
    from dist_sstal.formats import handover
    from dist_sstal.formats.detections import check_detections_path, write_detections
    from dist_sstal.runs.folder import RunFolder
    from dist_sstal.tools.suggest import Adviser, Stretch
    from dist_sstal.training.whole_run import opened

    if count and minutes:
        raise UserError("--count asks for whole videos, and --minutes for stretches. Give one.")
    run, count = Path(run), count or USUAL_COUNT
    names = (run / f"suggestions{f'-{n}' if n > 1 else ''}.csv" for n in itertools.count(1))
    out = Path(out) if out else next(path for path in names if not path.exists())
    if not handover.is_for_tool(out):
        check_detections_path(out, count)
    with opened(os.fspath(data) if data else RunFolder(run).saved_config().data) as packed:
        adviser = Adviser(packed, run, backbone)
        chosen = adviser.stretches(60 * minutes) if minutes else adviser.videos(count)

    stretches = {one.id: one.stretches for one in chosen if one.stretches is not None}
    if handover.is_for_tool(out):
        proposals = {one.id: one.proposals for one in chosen}
        handover.check_tool_paths(out, proposals)
        recordings = handover.find_media([Path(media)] if media else [], proposals)
        out = handover.write_for_tool(
            out, proposals, adviser.card.classes, stretches=stretches, media=recordings
        )
    else:
        write_detections(out, _with_marks(chosen))
    tell(f"The model's proposals for them are in {out}.")
    if not minutes:
        return chosen
    return [Stretch(video, a, b) for video, own in stretches.items() for a, b in own.tolist()]


def _with_marks(chosen: Sequence[Suggestion]) -> dict[str, Actions]:
    """Each stretch's mark, with a score of 1, comes before the proposals in it."""
    import numpy as np

    from dist_sstal.formats.instances import joined, taken
    from dist_sstal.formats.stretches import LABELED
    from dist_sstal.segments import Actions

    listed = {}
    for video, _, rows, spans in chosen:
        if spans is not None:
            rows = joined([Actions(spans, [LABELED] * len(spans), np.ones(len(spans))), rows])
        listed[video] = taken(rows, rows.segments[:, 0].argsort(kind="stable"))
    return listed
