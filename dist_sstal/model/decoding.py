"""From the heads' outputs to scored segments, for pseudo labels and detections alike."""

from typing import NamedTuple

from torch import Tensor

from dist_sstal.model.detector import Prediction


class Candidates(NamedTuple):
    """By falling score, along the second axis."""

    segments: Tensor  # [rows, count, 2]
    classes: Tensor  # [rows, count]
    scores: Tensor  # [rows, count] 0 for padding
    points: Tensor  # [rows, count] the point that proposed each


def decode(prediction: Prediction, real: Tensor, count: int) -> Candidates:
    """Each row's `count` best pairs of a point and a class, among the points marked `real`."""
    scores = (prediction.logits.sigmoid().nan_to_num() * real.unsqueeze(-1)).flatten(1)
    scores, pairs = scores.topk(min(count, scores.shape[1]))
    classes = prediction.logits.shape[-1]
    points = pairs // classes
    segments = prediction.segments.take_along_dim(points.unsqueeze(-1), 1).nan_to_num()
    return Candidates(segments, pairs % classes, scores, points)
