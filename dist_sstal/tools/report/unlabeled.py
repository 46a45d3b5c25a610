"""The model's detections on the run's unlabelled recordings, which no file of the run holds."""

from typing import NamedTuple

from dist_sstal.errors import UserError
from dist_sstal.inference.inputs import packed_readers
from dist_sstal.inference.opening import open_model
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.plugins import Plugin
from dist_sstal.runs.folder import RunFolder
from dist_sstal.store.remote import is_url
from dist_sstal.streams.survey import spaced
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.tools.report.timelines import Recording
from dist_sstal.tools.suggest import labeled_now
from dist_sstal.training.whole_run import opened


class Wanted(NamedTuple):
    most: int
    data: str | None = None  # if not where the run had it
    backbone: Plugin | None = None


def unlabeled_recordings(run: RunFolder, wanted: Wanted) -> tuple[list[Recording], str | None]:
    """Those to show, and a sentence on any that are left out.

    A run that was copied away from its data still gets its report.
    """
    if not wanted.most:
        return [], None
    saved = run.saved_config().data
    if not wanted.data and is_url(saved):
        return [], "To see unlabelled recordings, give the data's URL with --data."
    try:
        return _detected(run, wanted._replace(data=wanted.data or saved))
    except (UserError, OSError) as error:
        if wanted.data or wanted.backbone:
            raise
        hint = "" if "--backbone" in str(error) else " If the data has moved, give --data."
        return [], f"Unlabelled recordings are not shown. {error}{hint}"


def _detected(run: RunFolder, wanted: Wanted) -> tuple[list[Recording], str | None]:
    with opened(wanted.data) as data:
        localizer = open_model(run.path, wanted.backbone)
        (card := localizer.card).check_fits(data)
        pool = TrainingSet(data, labeled_now(data, run), card.model).unlabeled
        videos = spaced(pool, wanted.most)
        found = localizer.each(packed_readers(data, videos))
        recordings = [
            Recording(name, float(data.index.duration[video]), shortlist(actions, card, 0))
            for video, (name, actions) in zip(videos, found, strict=True)
        ]
    if len(videos) == len(pool):
        return recordings, None
    return recordings, (
        f"{len(videos):,} of {len(pool):,} unlabelled recordings are shown (see --unlabeled)."
    )
