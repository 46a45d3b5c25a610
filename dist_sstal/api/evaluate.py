"""Scoring detections."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from dist_sstal.api.annotations import Annotations, Columns, Holdout, InMemory, Names, read_entries
from dist_sstal.api.arguments import Location, Positive, command, items
from dist_sstal.errors import UserError


@command
def evaluate(
    annotations: Annotations,
    detections: Location | InMemory,
    *,
    subset: str | None = None,
    tiou: str | float | Sequence[float] = (0.3, 0.4, 0.5, 0.6, 0.7),
    video_scores: Location | None = None,
    holdout: Holdout | None = None,
    columns: Columns | None = None,
    fps: Positive | None = None,
    background: Names | None = None,
    tiers: Names | None = None,
    point_seconds: Positive | None = None,
) -> dict[str, Any]:
    """Score detections against annotations, as mAP in percent.

    Args:
        annotations: The truth, in any form that pack reads.
        detections: ActivityNet's result JSON, or the CSV that predict writes.
        subset: The subset to score. By default, the only one with actions besides training.
        tiou: The thresholds, with commas between.
        video_scores: Video-level class scores (JSON) to fuse with the detections.
        holdout: Score the videos that pack held out with the same flag.
        columns: A table's headings, as video=COL,start=COL,end=COL,label=COL.
        fps: The frame rate of annotations that count frames.
        background: The names in frame-wise labels that are not actions, with commas between.
        tiers: The ELAN tiers or VIA attributes that hold the actions, with commas between.
        point_seconds: The length to give point events, which otherwise count for nothing.
    """
    from dist_sstal.metrics.evaluation import score_detections
    from dist_sstal.packing.subsets import for_scoring

    thresholds = _thresholds(tiou)
    entries = read_entries(
        annotations, columns, fps, background, holdout, tiers=tiers, point_seconds=point_seconds
    )
    fused = Path(video_scores) if video_scores else None
    found = Path(detections) if isinstance(detections, str | PathLike) else detections
    return score_detections(found, entries, for_scoring(entries, subset), thresholds, fused)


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
