"""Each recording's true actions and short list, with the verdict on every detection."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np
from tqdm import tqdm

from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.formats.annotations import read_annotations
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.handover import find_media
from dist_sstal.formats.instances import distinct, from_rows, joined, taken
from dist_sstal.formats.stretches import clipped
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.metrics.error_types import Kind, diagnose
from dist_sstal.model.card import ModelCard
from dist_sstal.segments import Actions, intersection, tiou

MATCH_TIOU = 0.5
UNSCORED = -1  # the kind of a detection where nobody has labelled
_TIME_DIGITS = 3


class Recording(NamedTuple):
    id: str
    duration: float | None
    found: Actions  # the short list at a threshold of 0, so that the page only hides low scores
    truth: Actions | None = None  # None for an unlabelled recording
    stretches: np.ndarray | None = None


def scored_recordings(truth: Path, detections: Path, card: ModelCard) -> list[Recording]:
    entries, found = read_annotations(truth), read_detections(detections)
    if unknown := {name for own in found.values() for name in own.labels} - {*card.classes}:
        raise UserError(
            f"{detections} holds {some_of(sorted(unknown))}, which the run's model does not know. "
            "Run the command that trained it again, to write the run's own detections."
        )
    nothing = from_rows([], [])
    return [
        Recording(
            video,
            entry.duration,
            shortlist(found.get(video, nothing), card, 0),
            entry.actions,
            entry.stretches,
        )
        for video, entry in tqdm(sorted(entries.items()), "Reading", delay=2, disable=None)
    ]


def timelines(
    recordings: Sequence[Recording], card: ModelCard, media: Path | None, page: Path
) -> dict[str, Any] | None:
    """`media` is the folder of the files to play, and `page` is the folder of the report."""
    if not recordings:
        return None
    parts = [part for one in recordings for part in (one.found, one.truth) if part]
    names = sorted({name for part in parts for name in part.labels})
    numbers = {name: number for number, name in enumerate(names)}
    linked = _links([one.id for one in recordings], media, page) if media else {}
    videos = [_video(one, numbers) | {"media": linked.get(one.id)} for one in recordings]
    return {
        "tiou": MATCH_TIOU,
        "threshold": card.threshold,
        "thresholds": [card.class_thresholds.get(name, card.threshold) for name in names],
        "classes": names,
        "videos": videos,
    }


def _links(ids: Sequence[str], media: Path, page: Path) -> dict[str, str]:
    """Relative addresses, which still hold when the run and the recordings move together."""
    files = find_media([media], ids)
    if lacking := [name for name in ids if name not in files]:
        tell(f"{media} holds no recording of {some_of(lacking)}.")
    return {name: quote(os.fsencode(os.path.relpath(file, page))) for name, file in files.items()}


def _video(recording: Recording, numbers: Mapping[str, int]) -> dict[str, Any]:
    """A true action's score is that of the detection that finds it, or -1."""
    name, duration, found, truth, stretches = recording
    scored = truth is not None
    stretches = stretches if scored else np.empty((0, 2))
    truth = distinct(clipped(truth or from_rows([]), stretches))
    inside, outside = clipped(found, stretches), taken(found, _outside(found, stretches))
    assert inside.scores is not None and outside.scores is not None
    kinds, finder = diagnose(truth, inside, MATCH_TIOU)
    actual = [numbers[label] for label in _actual_labels(truth, inside, kinds)]

    def columns(actions: Actions, scores: np.ndarray) -> dict[str, Any]:
        start, end = actions.segments.T.round(_TIME_DIGITS).copy()
        labels = [numbers[label] for label in actions.labels]
        return {"start": start, "end": end, "label": labels, "score": scores}

    return {
        "id": name,
        "duration": duration,
        "scored": scored,
        "stretches": stretches.tolist() if scored and stretches is not None else None,
        "truth": columns(truth, np.append(inside.scores, -1)[finder]),
        "found": columns(joined([inside, outside]), np.append(inside.scores, outside.scores))
        | {"kind": [*kinds.tolist(), *[UNSCORED] * len(outside)], "actual": actual},
    }


def _outside(found: Actions, stretches: np.ndarray | None) -> np.ndarray:
    if stretches is None:
        return np.zeros(len(found), bool)
    return ~intersection(found.segments[:, None], stretches).any(1)


def _actual_labels(truth: Actions, found: Actions, kinds: np.ndarray) -> list[str]:
    """For a detection of the wrong class, the class of the true action that it overlaps most."""
    labels = list(found.labels)
    for row in np.flatnonzero(kinds == Kind.WRONG_CLASS):
        labels[row] = truth.labels[tiou(truth.segments, found.segments[row]).argmax()]
    return labels
