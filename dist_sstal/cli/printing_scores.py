"""Scores as a table for people, or as JSON."""

from collections.abc import Mapping
from json import dumps
from statistics import fmean
from typing import Any


def score(result: Mapping[str, Any], *, json: bool = False, per_class: bool = False) -> None:
    """Print what `evaluate` returns.

    Args:
        json: Print one JSON object, unrounded, in place of the table.
        per_class: Give the table a row for each class.
    """
    print(dumps(result) if json else _table(result, per_class))


def final_score(result: Mapping[str, Any] | None) -> None:
    if result:
        score(result)


def _table(result: Mapping[str, Any], per_class: bool) -> str:
    from dist_sstal.metrics.bootstrap import trust

    rows = [*(result["AP"].items() if per_class else []), ("mAP", result["mAP"])]
    width = max(4, *(len(name) for name, _ in rows))
    lines = ["tIoU".ljust(width) + "".join(f"{key:>8}" for key in [*result["mAP"], "average"])]
    for name, by_threshold in rows:
        values = list(by_threshold.values())
        lines.append(name.ljust(width) + "".join(f"{v:8.2f}" for v in [*values, fmean(values)]))
    lines.append(
        f"{result['videos']:,} videos, {result['instances']:,} instances of "
        f"{len(result['AP']):,} classes, {result['detections']:,} detections"
    )
    lines += trust(result)
    remarks = {
        "videos_scored_in_stretches": "{:,} videos are scored only in their labelled stretches.",
        "detections_in_unknown_videos": "{:,} detections in videos without annotations are false.",
        "detections_of_unknown_classes": "{:,} detections of unannotated classes are left out.",
        "detections_in_other_subsets": "{:,} detections in videos of other subsets are left out.",
        "video_scores": "Classes and scores are fused with the video-level scores in {}.",
    }
    lines += [remark.format(result[key]) for key, remark in remarks.items() if result.get(key)]
    return "\n".join(lines)
