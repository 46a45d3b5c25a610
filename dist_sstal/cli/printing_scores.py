"""Scores as a table for people, or as JSON."""

from collections.abc import Mapping
from json import dumps
from statistics import fmean
from typing import Any

_REMARKS = {
    "videos_scored_in_stretches": "{:,} videos are scored only in their labelled stretches.",
    "videos_not_in_detections": "{:,} videos are not in the detections: their actions are missed.",
    "videos_without_duration": "{:,} videos state no duration, so frame accuracy ends them with "
    "their last action.",
    "detections_in_unknown_videos": "{:,} detections in videos without annotations are false.",
    "detections_of_unknown_classes": "{:,} detections of unannotated classes are left out.",
    "detections_in_other_subsets": "{:,} detections in videos of other subsets are left out.",
    "video_scores": "Classes and scores are fused with the video-level scores in {}.",
}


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


def crossval(result: Mapping[str, Any] | None) -> None:
    if not result:
        return
    for title, method in (("With", "npl"), ("Without", "supervised")):
        print(f"{title} the unlabelled videos ({method})", _table(result[method], False), sep="\n")
        print()
    print(result["verdict"], "", *_totals_rows(result["npl"]["totals"]), sep="\n")


def _totals_rows(totals: Mapping[str, Any]) -> list[str]:
    width = max(map(len, ["Mean per video", *totals]))
    headings = ("count", "found", "error", "seconds", "found", "error")
    lines = ["Mean per video".ljust(width) + "".join(f"{heading:>9}" for heading in headings)]
    for name, measures in totals.items():
        values = [value for measure in measures.values() for value in measure.values()]
        lines.append(name.ljust(width) + "".join(f"{value:9.1f}" for value in values))
    return lines


def _table(result: Mapping[str, Any], per_class: bool) -> str:
    from dist_sstal.metrics.bootstrap import trust

    lines = _map_rows(result, per_class) + trust(result) if "mAP" in result else []
    if "F1" in result:
        lines.append(
            f"Frame accuracy {result['frame_accuracy']:.2f}, edit score {result['edit']:.2f}, "
            + ", ".join(f"F1@{key} {value:.2f}" for key, value in result["F1"].items())
        )
    if "AR" in result:
        lines.append(", ".join(f"AR@{key} {value:.2f}" for key, value in result["AR"].items()))
    classes = f" of {len(result['AP']):,} classes" if "AP" in result else ""
    lines.append(
        f"{result['videos']:,} videos, {result['instances']:,} instances{classes}, "
        f"{result['detections']:,} detections"
    )
    lines += [remark.format(result[key]) for key, remark in _REMARKS.items() if result.get(key)]
    return "\n".join(lines)


def _map_rows(result: Mapping[str, Any], per_class: bool) -> list[str]:
    rows = [*(result["AP"].items() if per_class else []), ("mAP", result["mAP"])]
    width = max(4, *(len(name) for name, _ in rows))
    lines = ["tIoU".ljust(width) + "".join(f"{key:>8}" for key in [*result["mAP"], "average"])]
    for name, by_threshold in rows:
        values = list(by_threshold.values())
        lines.append(name.ljust(width) + "".join(f"{v:8.2f}" for v in [*values, fmean(values)]))
    return lines
