"""Scoring a detections file against annotations that may spell or choose their videos otherwise."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import Entry, classes_of, in_memory, warn_of_look_alikes
from dist_sstal.formats.id_lists import match_ids, spellings
from dist_sstal.formats.instances import distinct, joined
from dist_sstal.formats.video_scores import read_video_scores
from dist_sstal.metrics import recall, segmentation
from dist_sstal.metrics.average_precision import ByVideo, inside, score
from dist_sstal.metrics.fusion import fuse
from dist_sstal.segments import Actions

METRICS = ("map", "segmentation", "recall")  # what --metrics names; `_scores` calls each
TIOU = (0.3, 0.4, 0.5, 0.6, 0.7)


@dataclass(frozen=True)
class Asked:
    metrics: Collection[str] = ("map",)
    thresholds: Sequence[float] | None = None  # by default each metric's own
    video_scores: Path | None = None
    fps: float | None = None
    shown: Callable[[Actions], Actions] | None = None  # a long ranked list's short one


def paired(
    found: ByVideo, entries: Mapping[str, Entry], subset: Collection[str]
) -> dict[str, Actions]:
    """`found` under the ids of `entries`, where they have the video."""
    if in_memory.UNNAMED in (*found, *subset):
        if len(found) > 1 or len(subset) > 1:
            raise UserError('A bare list of actions is one video\'s. Give {"VIDEO": actions}.')
        return dict(zip(subset, found.values(), strict=False))
    found = {
        video: joined([found[name] for name in names]) if names[1:] else found[video]
        for video, names in spellings(found).items()
    }
    pairs = match_ids(found, entries)
    return {pairs.get(video, video): actions for video, actions in found.items()}


def score_detections(
    source: object,
    found: ByVideo,
    entries: Mapping[str, Entry],
    subset: Mapping[str, Entry],
    asked: Asked,
) -> dict[str, Any]:
    """The scores on `subset`, a part of `entries`, of the detections that came from `source`."""
    _check_shared(source, "video id", {*found}, {*subset}, "Check the files and --subset.")
    elsewhere = found.keys() & entries.keys() - subset.keys()
    detections = {video: actions for video, actions in found.items() if video not in elsewhere}
    if asked.video_scores:
        detections = fuse(detections, read_video_scores(asked.video_scores))
    classes = classes_of(entries)
    if {*asked.metrics} != {"recall"}:  # proposals have no classes
        labels = {label for actions in detections.values() for label in actions.labels}
        _check_shared(asked.video_scores or source, "label", labels, classes, "Use the same names.")
        warn_of_look_alikes(labels | classes, known=classes)
        classes |= labels
    if not classes_of(subset):
        raise UserError("The videos to score have no action that ends after it starts. Check them.")

    result = _scores(subset, detections, sorted(classes), asked)
    remarks = {
        "videos_not_in_detections": len(subset.keys() - found.keys()),
        "detections_in_other_subsets": sum(len(found[video]) for video in elsewhere),
        "video_scores": asked.video_scores and asked.video_scores.name,
    }
    return result | {key: value for key, value in remarks.items() if value}


def _scores(
    subset: Mapping[str, Entry], detections: ByVideo, classes: list[str], asked: Asked
) -> dict[str, Any]:
    truth = {video: entry.actions for video, entry in subset.items()}
    stretches = {v: entry.stretches for v, entry in subset.items() if entry.stretches is not None}
    result: dict[str, Any] = {}
    if "map" in asked.metrics:
        thresholds = asked.thresholds or TIOU
        result = score(truth, detections, thresholds, stretches=stretches, classes=classes)
    if {*asked.metrics} == {"map"}:
        return result
    truth = {video: distinct(own) for video, own in inside(truth, stretches).items()}
    found = inside(detections, stretches)
    result |= {
        "videos": len(truth),
        **({"videos_scored_in_stretches": len(stretches)} if stretches else {}),
        "instances": sum(map(len, truth.values())),
        "detections": sum(map(len, found.values())),
    }
    if "segmentation" in asked.metrics:
        shown = {v: asked.shown(own) if asked.shown else own for v, own in detections.items()}
        result |= segmentation.score(subset, shown, asked.fps)
    if "recall" in asked.metrics:
        result["AR"] = recall.average_recall(truth, found, asked.thresholds or recall.TIOU)
    return result


def _check_shared(path: object, kind: str, found: set[str], true: set[str], fix: str) -> None:
    if found and true and not found & true:
        raise UserError(
            f"No {kind} in {path} is among those to score: it has {min(found)!r}, "
            f"the annotations have {min(true)!r}. {fix}"
        )
