"""Mean average precision over temporal IoU thresholds, as ActivityNet defines it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dist_sstal.formats.stretches import clipped
from dist_sstal.metrics import bootstrap
from dist_sstal.metrics.ranking import Ranking
from dist_sstal.segments import Actions

type ByVideo = Mapping[str, Actions]
type Stretches = Mapping[str, np.ndarray | None]


def score(
    truth: ByVideo,
    detections: ByVideo,
    thresholds: Sequence[float],
    *,
    stretches: Stretches | None = None,
    classes: Sequence[str] = (),
    groups: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """mAP in percent at each threshold in (0, 1], over the classes that occur in `truth`.

    Detections in videos that `truth` lacks are false; those of other classes are left out.
    A video with `stretches` is scored only inside them. `cautions` names those of `classes` that
    `truth` lacks. The `interval` draws videos, or whole `groups` of them.
    """
    ranking = Ranking(inside(truth, stretches), inside(detections, stretches), thresholds)
    [precision] = ranking.average_precision(np.ones((1, len(ranking.videos))))
    keys = [f"{threshold:g}" for threshold in thresholds]
    mean = precision.sum(axis=0) / max(len(precision), 1)
    units = _count_units(truth, groups)
    low, high = bootstrap.interval(float(mean.mean()), _redrawn(ranking, groups), units)
    # Every draw of a flawless sample is flawless, yet n actions can hide a failure rate of 3 / n.
    hidden = 300 / max(ranking.instances, 3) if units > 1 else 100.0
    in_part = sum((stretches or {}).get(video) is not None for video in truth)
    unit = "groups" if units < len(truth) else "videos"
    return {
        "mAP": dict(zip(keys, mean.tolist(), strict=True)),
        "average_mAP": float(mean.mean()),
        "interval": [min(low, 100 - hidden), max(high, hidden)],
        "cautions": bootstrap.cautions(units, unit, ranking.instances, ranking.classes, classes),
        "videos": len(truth),
        **({"videos_scored_in_stretches": in_part} if in_part else {}),
        "instances": ranking.instances,
        "detections": ranking.detections,
        "detections_in_unknown_videos": sum(len(detections[v]) for v in {*detections} - {*truth}),
        "detections_of_unknown_classes": ranking.of_unknown_classes,
        "AP": {
            name: dict(zip(keys, row, strict=True))
            for name, row in zip(ranking.classes, precision.tolist(), strict=True)
        },
    }


def gain(
    truth: ByVideo,
    detections: ByVideo,
    baseline: ByVideo,
    thresholds: Sequence[float],
    *,
    stretches: Stretches | None = None,
    groups: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """By how much `detections` beat `baseline` on the videos of `truth`, with an interval.

    Both are scored on the same draws, which tells more than two intervals side by side.
    """
    truth, scores = inside(truth, stretches), []
    for found in (detections, baseline):
        found = inside({video: found[video] for video in truth if video in found}, stretches)
        ranking = Ranking(truth, found, thresholds)
        whole = _average_map(ranking, np.ones((1, len(truth))))
        scores.append(np.r_[whole, _redrawn(ranking, groups)])
    shared = min(map(len, scores))
    difference = scores[0][:shared] - scores[1][:shared]
    estimate, units = float(difference[0]), _count_units(truth, groups)
    spread = bootstrap.interval(estimate, difference[1:], units) if units > 1 else [-100.0, 100.0]
    return {"average_mAP": estimate, "interval": spread}


def inside(actions: ByVideo, stretches: Stretches | None) -> ByVideo:
    """What is scored of each video's actions: their parts inside its stretches, if it has any."""
    return (
        {v: clipped(own, stretches.get(v)) for v, own in actions.items()} if stretches else actions
    )


def _count_units(truth: ByVideo, groups: Mapping[str, str] | None) -> int:
    return len({*_units([*truth], groups).tolist()})


def _units(videos: Sequence[str], groups: Mapping[str, str] | None) -> np.ndarray:
    """Each video's number among the things that are drawn: its group, or else itself."""
    numbers: dict[object, int] = {}
    keys = [(groups or {}).get(video, (video,)) for video in videos]
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def _redrawn(ranking: Ranking, groups: Mapping[str, str] | None) -> np.ndarray:
    blocks = bootstrap.draws(_units(ranking.videos, groups), ranking.detections, ranking.widest)
    return np.concatenate([_average_map(ranking, copies) for copies in blocks])


def _average_map(ranking: Ranking, copies: np.ndarray) -> np.ndarray:
    by_class = ranking.average_precision(copies).mean(axis=2)
    present = (~np.isnan(by_class)).sum(axis=1)
    return np.nansum(by_class, axis=1) / np.where(present, present, np.nan)
