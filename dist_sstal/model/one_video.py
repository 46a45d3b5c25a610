"""The detector as prediction calls it, and as `export` stores it: on one video's stored rows."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from dist_sstal.model.detector import Detector
from dist_sstal.model.head.points import Points


class OneVideo(nn.Module):
    def __init__(self, detector: Detector) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """From `[time, channels]` to the fields of `inference.network.Proposals`."""
        config, rows = self.detector.config, features.shape[0]
        stride = config.coarsest_stride
        length = (rows + stride - 1) // stride * stride
        x = F.pad(self.detector.standardize(features), (0, 0, 0, length - rows))
        crop = (torch.arange(length, device=x.device) < rows).long()[None]
        prediction, points = self.detector(x[None], crop), Points.of(crop, config.pyramid)
        [real] = points.crop[0].nonzero(as_tuple=True)
        scores = prediction.logits[0, real].sigmoid().nan_to_num()
        segments = prediction.segments[0, real].nan_to_num()
        return scores, segments, points.time[real].long(), points.level[real]
