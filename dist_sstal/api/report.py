"""Showing a run."""

import os
from pathlib import Path

from pydantic import NonNegativeInt

from dist_sstal.api.arguments import Location, command
from dist_sstal.errors import UserError
from dist_sstal.plugins import Plugin


@command
def report(
    run: Location,
    *,
    media: Location | None = None,
    unlabeled: NonNegativeInt = 100,
    data: Location | None = None,
    backbone: Plugin | None = None,
) -> Path:
    """Write RUN/report.html: scores, errors, timelines and curves in one file that works offline.

    Args:
        run: A run folder of train, finished or not, or the folder of a crossval.
        media: A folder of the recordings, to play each beside its timeline. They are not copied.
        unlabeled: How many unlabelled recordings to show the model's detections on.
        data: The packed data, if it has moved or grown since the run, or lies at a URL.
        backbone: Your own backbone as MODULE:CLASS, if the model has one.
    """
    from dist_sstal.tools.crossval.folder import CrossvalFolder
    from dist_sstal.tools.report import write_report
    from dist_sstal.tools.report.content import content_of
    from dist_sstal.tools.report.folds import content_of_folds
    from dist_sstal.tools.report.unlabeled import Wanted

    wanted = Wanted(unlabeled, os.fspath(data) if data else None, backbone)
    if media and not Path(media).exists():
        raise UserError(f"--media {media} does not exist. Check the path.")
    run, media = Path(run), Path(media) if media else None
    if (folds := CrossvalFolder(run)).record.exists():
        return write_report(run, content_of_folds(folds, media))
    return write_report(run, content_of(run, wanted, media))
