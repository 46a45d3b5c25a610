"""The teacher proposes: its best segments on each view of the unlabelled rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.augment.scenes import without_scenes
from dist_sstal.augment.views import View, carry, show
from dist_sstal.config import Config
from dist_sstal.model.decoding import Candidates, best_pairs
from dist_sstal.model.detector import Prediction
from dist_sstal.model.head.points import Points
from dist_sstal.segments import length

CANDIDATES_PER_SLOT = 4


type Teacher = Callable[[Tensor, Tensor], Prediction]  # from features and their crop numbers


class Unlabeled(NamedTuple):
    """The rows of a batch that may get pseudo labels."""

    features: Tensor  # [rows, time, channels] standardised, and not augmented
    scenes: Tensor
    views: Sequence[View]  # one for each of `npl.speeds`
    positions: Tensor  # [rows] how many of each row's positions are unlabelled


class Opinion(NamedTuple):
    scores: Tensor  # [rows, points, classes], 0 on padding
    segments: Tensor  # [rows, points, 2] in positions of the stored row
    inside: Tensor | None = None  # as in `Prediction`, under `npl.dense`


@torch.no_grad()
def look(teacher: Teacher, rows: Unlabeled, config: Config) -> list[Opinion]:
    """What the teacher says of each view."""
    opinions = []
    for speed, view in zip(config.npl.speeds, rows.views, strict=True):
        points = Points.of(view.crop, config.model.pyramid)
        shown = rows.features if speed == 1 else show(rows.features, view)
        prediction = teacher(without_scenes(shown, view.crop, rows.scenes), view.crop)
        scores = prediction.logits.sigmoid().nan_to_num() * (points.crop > 0).float().unsqueeze(-1)
        extent = view.extent[:, points.time.long()]
        segments = prediction.segments.nan_to_num().clamp(extent[..., :1], extent[..., 1:])
        scores = scores * length(segments).sign().unsqueeze(-1)
        opinions.append(Opinion(scores, carry(segments, view.to_source), prediction.inside))
    return opinions


def propose(opinions: Sequence[Opinion], slots: int) -> Candidates:
    """The best pairs of a point and a class in each view."""
    found = [best_pairs(one.scores, one.segments, CANDIDATES_PER_SLOT * slots) for one in opinions]
    return Candidates(*(torch.cat(parts, 1) for parts in zip(*found, strict=True)))
