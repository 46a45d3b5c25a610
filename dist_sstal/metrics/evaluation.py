"""Scoring a detections file against annotations that may spell or choose their videos otherwise."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import Entry, classes_of, in_memory, warn_of_look_alikes
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.formats.video_scores import read_video_scores
from dist_sstal.metrics.average_precision import score
from dist_sstal.metrics.fusion import fuse


def score_detections(
    source: object,
    entries: Mapping[str, Entry],
    subset: Mapping[str, Entry],
    thresholds: Sequence[float],
    video_scores: Path | None = None,
) -> dict[str, Any]:
    """The score of the detections in a file or in memory on `subset`, a part of `entries`."""
    path = source if isinstance(source, Path) else "detections"
    given = read_detections(path) if isinstance(path, Path) else in_memory.read_detections(source)
    if in_memory.UNNAMED in (*given, *subset):
        if len(given) > 1 or len(subset) > 1:
            raise UserError('A bare list of actions is one video\'s. Give {"VIDEO": actions}.')
        given = dict(zip(subset, given.values(), strict=False))
    pairs = match_ids(given, entries)
    given = {pairs.get(video, video): actions for video, actions in given.items()}
    _check_shared(path, "video id", {*given}, {*subset}, "Check the files and --subset.")
    elsewhere = given.keys() & entries.keys() - subset.keys()
    detections = {video: actions for video, actions in given.items() if video not in elsewhere}
    if video_scores:
        detections = fuse(detections, read_video_scores(video_scores))
    labels = {label for actions in detections.values() for label in actions.labels}
    classes = classes_of(entries)
    _check_shared(video_scores or path, "label", labels, classes, "Use the same names.")
    warn_of_look_alikes(labels | classes, known=classes)

    truth = {video: entry.actions for video, entry in subset.items()}
    stretches = {v: entry.stretches for v, entry in subset.items() if entry.stretches is not None}
    result = score(truth, detections, thresholds, stretches=stretches, classes=sorted(classes))
    if not result["instances"]:
        raise UserError("The videos to score have no action that ends after it starts. Check them.")
    if stretches:
        result["videos_scored_in_stretches"] = len(stretches)
    if left_out := sum(len(given[video]) for video in elsewhere):
        result["detections_in_other_subsets"] = left_out
    if video_scores:
        result["video_scores"] = video_scores.name
    return result


def _check_shared(path: object, kind: str, found: set[str], true: set[str], fix: str) -> None:
    if found and true and not found & true:
        raise UserError(
            f"No {kind} in {path} is among those to score: it has {min(found)!r}, "
            f"the annotations have {min(true)!r}. {fix}"
        )
