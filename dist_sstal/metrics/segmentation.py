"""Frame accuracy, edit score and segmental F1, as MS-TCN's evaluation defines them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.instances import distinct, from_rows
from dist_sstal.formats.stretches import clipped
from dist_sstal.metrics.matching import Spans, overlaps
from dist_sstal.segments import Actions, length

OVERLAPS = (0.1, 0.25, 0.5)
_BACKGROUND = -1
_TICKS = 1e6  # a second, where no frame rate is known


def score(
    truth: Mapping[str, Entry], detections: Mapping[str, Actions], fps: float | None = None
) -> dict[str, Any]:
    """In percent. These scores allow one class at a time, so where actions overlap, the shorter
    true one and the more confident detection win. Each stretch counts as a video.
    """
    right = total = segments = 0.0
    edits, hits = [], np.zeros(len(OVERLAPS))
    rates = [entry.fps or fps for entry in truth.values()]
    for (video, entry), rate in zip(truth.items(), rates, strict=True):
        weight = 1 if all(rates) else 1 / (rate or _TICKS)  # frames where all have them, or seconds
        for edges, true, found in _labelled(entry, detections.get(video), rate or _TICKS):
            right += weight * np.diff(edges)[true == found].sum()
            total += weight * (edges[-1] - edges[0])
            true_runs, found_runs = _runs(edges, true), _runs(edges, found)
            edits.append(_edit_score(true_runs.groups, found_runs.groups))
            hits += _hits(true_runs, found_runs)
            segments += len(true_runs.groups) + len(found_runs.groups)
    f1 = 200 * hits / max(segments, 1)
    unknown = sum(entry.stretches is None and not entry.duration for entry in truth.values())
    return {
        "frame_accuracy": float(100 * right / total) if total else 0.0,
        "edit": float(np.mean(edits)),
        "F1": {f"{overlap:g}": own for overlap, own in zip(OVERLAPS, f1.tolist(), strict=True)},
        **({"videos_without_duration": unknown} if unknown else {}),
    }


def _labelled(
    entry: Entry, found: Actions | None, rate: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each scored span: the frames at which anything changes, and both classes between."""
    true, found = distinct(entry.actions), found or from_rows([], [])
    classes = {name: n for n, name in enumerate({*true.labels, *found.labels})}
    last = max(true.segments.max(initial=0), found.segments.max(initial=0))
    true = Actions(true.segments, true.labels, -length(true.segments))
    spans = np.array([[0, entry.duration or last]]) if entry.stretches is None else entry.stretches
    for span in spans.clip(0, entry.duration):
        sides = [clipped(actions, span[None]) for actions in (true, found)]
        frames = [np.floor(side.segments * rate + 0.5) for side in sides]
        edges = np.unique(np.concatenate([np.floor(span * rate + 0.5), *map(np.ravel, frames)]))
        painted = np.full((2, len(edges) - 1), _BACKGROUND)
        for own, side, places in zip(painted, sides, map(edges.searchsorted, frames), strict=True):
            assert side.scores is not None
            for row in np.lexsort((np.array(side.labels), side.scores)).tolist():
                own[places[row, 0] : places[row, 1]] = classes[side.labels[row]]
        yield edges, painted[0], painted[1]


def _runs(edges: np.ndarray, classes: np.ndarray) -> Spans:
    """The segments of one class each, without the background."""
    [first] = np.diff(classes, prepend=_BACKGROUND - 1).nonzero()
    bounds = edges[np.r_[first, len(classes)]]
    kept = classes[first] != _BACKGROUND
    return Spans(np.stack([bounds[:-1], bounds[1:]], axis=1)[kept], classes[first][kept])


def _edit_score(true: np.ndarray, found: np.ndarray) -> float:
    """Levenshtein's distance, a row at a time, as a share of the longer sequence."""
    steps = distance = np.arange(len(found) + 1)
    for done, label in enumerate(true, 1):
        row = np.r_[done, np.minimum(distance[1:] + 1, distance[:-1] + (found != label))]
        distance = np.minimum.accumulate(row - steps) + steps
    return float(100 * (1 - distance[-1] / max(len(true), len(found), 1)))


def _hits(true: Spans, found: Spans) -> list[int]:
    """Unlike in mAP, a segment has no second choice when its best match is taken."""
    segment, instance, overlap = overlaps(true, found, min(OVERLAPS))
    order = np.lexsort((instance, -overlap))
    best = order[np.unique(segment[order], return_index=True)[1]]
    return [len(np.unique(instance[best][overlap[best] >= least])) for least in OVERLAPS]
