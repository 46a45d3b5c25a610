"""The teacher proposes: its best segments on each view of the unlabelled rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.augment.scenes import without_scenes
from dist_sstal.augment.views import View, carry, show
from dist_sstal.config import Config
from dist_sstal.model.decoding import Candidates, decode
from dist_sstal.model.detector import Prediction
from dist_sstal.model.head.points import Points
from dist_sstal.segments import length

CANDIDATES_PER_SLOT = 6


type Teacher = Callable[[Tensor, Tensor], Prediction]  # from features and their crop numbers


class Unlabeled(NamedTuple):
    """The rows of a batch that may get pseudo labels."""

    features: Tensor  # [rows, time, channels] standardised, and not augmented
    scenes: Tensor
    views: Sequence[View]  # one for each of `npl.speeds`
    positions: Tensor  # [rows] how many of each row's positions are unlabelled


@torch.no_grad()
def propose(teacher: Teacher, rows: Unlabeled, config: Config) -> tuple[Candidates, Tensor]:
    """The candidates of all views in positions of the stored row, and the first view's scores."""
    features, scenes, views, _ = rows
    found, logits = [], []
    for speed, view in zip(config.npl.speeds, views, strict=True):
        points = Points.of(view.crop, config.model.levels)
        shown = features if speed == 1 else show(features, view)
        prediction = teacher(without_scenes(shown, view.crop, scenes), view.crop)
        logits.append(prediction.logits)
        best = decode(prediction, points.crop > 0, CANDIDATES_PER_SLOT * config.batch.instances)
        extent = view.extent.take_along_dim(points.time[best.points].long().unsqueeze(-1), 1)
        segments = best.segments.clamp(extent[..., :1], extent[..., 1:])
        scores = best.scores * (length(segments) > 0)
        found.append(best._replace(segments=carry(segments, view.to_source), scores=scores))
    candidates = Candidates(*(torch.cat(parts, 1) for parts in zip(*found, strict=True)))
    return candidates, logits[0].sigmoid()
