"""Scoring detections."""

import logging
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dist_sstal.api.annotations import (
    Annotations,
    Columns,
    Holdout,
    InMemory,
    Names,
    Unit,
    read_entries,
    share_or_file,
)
from dist_sstal.api.arguments import Location, Positive, command, items
from dist_sstal.errors import UserError, did_you_mean, some_of

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry
    from dist_sstal.runs.folder import RunFolder
    from dist_sstal.segments import Actions

_log = logging.getLogger(__name__)


@command
def evaluate(
    annotations: Annotations,
    detections: Location | InMemory,
    *,
    subset: str | None = None,
    tiou: str | float | Sequence[float] | None = None,
    metrics: Names = "map",
    video_scores: Location | None = None,
    holdout: Holdout | None = None,
    columns: Columns | None = None,
    fps: Positive | None = None,
    background: Names | None = None,
    tiers: Names | None = None,
    point_seconds: Positive | None = None,
    unit: Unit | None = None,
    label_fps: Positive | None = None,
) -> dict[str, Any]:
    """Score detections against annotations, in percent.

    Args:
        annotations: The truth, in any form that pack reads; or a run, for its evaluation videos.
        detections: ActivityNet's result JSON, the CSV that predict writes, or a run.
        subset: The subset to score. By default, the only one with actions besides training.
        tiou: The thresholds, with commas between. By default 0.3 to 0.7, for recall 0.5 to 0.95.
        metrics: map, segmentation or recall, with commas between.
        video_scores: Video-level class scores (JSON) to fuse with the detections.
        holdout: The videos to score, as pack got them. A run's detections need no such flag.
        columns: A table's headings, as video=COL,start=COL,end=COL,label=COL.
        fps: The frame rate of annotations that count frames.
        background: The labels that are not actions, with commas between.
        tiers: The ELAN tiers or VIA attributes that hold the actions, with commas between.
        point_seconds: The length to give point events, which otherwise count for nothing.
        unit: What a table's times count: seconds, milliseconds, frames (from 1) or frames0.
        label_fps: The rate at which annotations count frames, if it is not --fps.
    """
    from dist_sstal.formats.annotations import in_memory, under_known_ids
    from dist_sstal.formats.annotations.frame_counts import fits_as_frames, seems_to_count_frames
    from dist_sstal.formats.detections import read_detections
    from dist_sstal.metrics.evaluation import Asked, paired, score_detections
    from dist_sstal.packing.subsets import for_scoring

    thresholds, wanted = None if tiou is None else _thresholds(tiou), _metrics(metrics)
    truth_run, run = _run_at(annotations), _run_at(detections)
    entries = read_entries(
        truth_run.truth if truth_run else annotations,
        columns,
        fps,
        background,
        holdout,
        tiers=tiers,
        point_seconds=point_seconds,
        unit=unit,
        label_fps=label_fps,
    )
    for_scoring(entries, subset)  # refuses a wrong subset before a long file is read
    has_subsets = not holdout and any(entry.subset for entry in entries.values())
    if isinstance(detections, str | PathLike):
        source: object = (path := run.detections if run else Path(detections))
        found = read_detections(path)
    else:
        source, found = "detections", in_memory.read_detections(detections)
    entries = under_known_ids(entries, found)
    chosen = for_scoring(entries, subset)
    found = paired(found, entries, chosen)

    by_share = bool(holdout) and not isinstance(share_or_file(holdout or 0), Path)
    if run and not subset and (by_share or not (holdout or has_subsets)):
        # A run's file names each video that it was scored on, whether or not it found anything.
        chosen = {video: entry for video, entry in entries.items() if video in found} or chosen
    elif by_share:
        _check_held_out(source, holdout, chosen, found.keys() & entries.keys())
    if (
        not unit
        and isinstance(annotations, str | PathLike)
        and seems_to_count_frames(chosen, found)
    ):
        message = (
            f"{annotations} has only whole numbers as times, and most lie past the detections. "
            "If it counts frames, pass --fps and --unit frames; if not, --unit seconds."
        )
        if fps or fits_as_frames(chosen, found):
            raise UserError(message)
        _log.warning(message)
    fused = Path(video_scores) if video_scores else None
    shown = _short_list_of(run) if run and "segmentation" in wanted and not fused else None
    asked = Asked(wanted, thresholds, fused, fps, shown)
    return score_detections(source, found, entries, chosen, asked)


def _run_at(given: object) -> RunFolder | None:
    """The run that `given` is, or whose own detections it is."""
    if not isinstance(given, str | PathLike):
        return None
    from dist_sstal.runs.folder import RunFolder

    path = Path(given)
    run = RunFolder(path if path.is_dir() else path.parent)
    if not (run.config.is_file() and run.labeled.is_file() and path in (run.path, run.detections)):
        return None
    if not run.detections.is_file():
        raise UserError(
            f"{run.path} has scored no videos. Finish it, on data with a held-out part."
        )
    return run


def _short_list_of(run: RunFolder) -> Callable[[Actions], Actions]:
    from dist_sstal.inference.shortlist import shortlist
    from dist_sstal.model.model_file import read_model

    card, _ = read_model(run.model)
    return lambda actions: shortlist(actions, card)


def _check_held_out(
    source: object, share: object, chosen: Mapping[str, Entry], named: set[str]
) -> None:
    """A share picks other videos once labels are added, so it must agree with the detections."""
    if named and named != chosen.keys():
        raise UserError(
            f"--holdout {share} picks {some_of(sorted(chosen))}, but {source} names "
            f"{some_of(sorted(named))}. Give the run as --annotations, which scores the videos "
            "that it held out, or give --holdout a file of ids."
        )


def _metrics(metrics: Names) -> list[str]:
    from dist_sstal.metrics.evaluation import METRICS

    names = [name.lower() for name in items(metrics)]
    for name in names or [""]:
        if name not in METRICS:
            raise UserError(
                f"--metrics {name}: choose among {', '.join(METRICS)}. "
                f"{did_you_mean(name, METRICS)}"
            )
    return names


def _thresholds(tiou: str | float | Sequence[float]) -> list[float]:
    listed = (
        items(tiou) if isinstance(tiou, str) else tiou if isinstance(tiou, Sequence) else [tiou]
    )
    try:
        thresholds = sorted({float(item) for item in listed})
    except ValueError:
        thresholds = []
    if not thresholds or not all(0 < threshold <= 1 for threshold in thresholds):
        raise UserError(f"--tiou {tiou}: give numbers above 0 and up to 1, such as 0.3,0.5.")
    return thresholds
