"""A trained model, ready to turn one video's features into actions."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import tqdm

from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device, wants_bf16
from dist_sstal.inference.inputs import Reader
from dist_sstal.model.card import ModelCard
from dist_sstal.model.decoding import decode
from dist_sstal.model.detector import Detector, Prediction
from dist_sstal.model.head.points import Points
from dist_sstal.model.nms import soft_nms
from dist_sstal.segments import Actions, length
from dist_sstal.streams.resize import resize
from dist_sstal.timeline import Timeline

PIECE_ROWS = 16384
SHORTEST = 0.05  # in feature rows
Columns = tuple[np.ndarray, np.ndarray, np.ndarray]  # segments, classes and scores


class Localizer:
    def __init__(self, card: ModelCard, detector: Detector, precision: str = "auto") -> None:
        self.card, self.device = card, current_device()
        self.detector = detector.to(self.device).eval()
        self.detector.bf16 = wants_bf16(precision, self.device)

    def each(self, readers: Mapping[str, Reader]) -> Iterator[tuple[str, Actions]]:
        quiet = not collectives.is_main()
        bar = tqdm(readers.items(), "detect", unit="video", delay=2, leave=False, disable=quiet)
        return ((video, self.detect(*read())) for video, read in bar)

    @torch.inference_mode()
    def detect(
        self, features: np.ndarray, timeline: Timeline, duration: float | None = None
    ) -> Actions:
        """The long ranked list that mAP wants, in seconds."""
        duration = duration or timeline.duration(len(features))
        if rows := self.card.model.resize:
            features, timeline = resize(features, rows), timeline.resized(len(features), rows)
        segments, classes, scores = self._best_candidates(features)
        count = self._limit(self.card.decode.detections, len(features))
        segments, classes, scores = soft_nms(segments, classes, scores, count, self.card.decode)
        seconds = timeline.to_seconds(segments).clip(0, duration)
        if self.card.decode.snap:
            # Training cuts actions half a row past the outer rows, but a window reaches further.
            seconds[segments[:, 0] < -0.25, 0] = 0
            seconds[segments[:, 1] > len(features) - 0.75, 1] = duration
        kept = length(seconds) > 0
        return Actions(seconds[kept], [self.card.classes[c] for c in classes[kept]], scores[kept])

    def _limit(self, per_span: int, rows: int) -> int:
        """A video longer than the span gets proportionally more."""
        return math.ceil(per_span * max(1, rows / (self.card.decode.span or rows)))

    def _best_candidates(self, features: np.ndarray) -> Columns:
        """The levels of a very long video share one allowance, which bounds the memory."""
        per_level = self.card.decode.candidates
        count = max(per_level * self.card.model.levels, self._limit(per_level, len(features)))
        held: list[Columns] = []
        for part in self._candidates(features):
            held.append(part)
            if sum(len(scores) for *_, scores in held) > 2 * count:
                held = [_best(held, count)]
        return _best(held, count)

    def _candidates(self, features: np.ndarray) -> Iterator[Columns]:
        """Those of each level of each piece of the video."""
        config = self.card.decode
        for start, own, points, prediction in self._pieces(features):
            real = (points.crop > 0) & (points.time >= own.start) & (points.time < own.stop)
            sizes = points.level.bincount().tolist()
            for logits, segments, marked in zip(
                *(part.split(sizes, 1) for part in (*prediction[:2], real)), strict=True
            ):
                count = self._limit(config.candidates, len(own))
                best = decode(Prediction(logits, segments), marked, count)
                kept = (best.scores > config.min_score) & (length(best.segments) > SHORTEST)
                yield (
                    best.segments[kept].double().cpu().numpy() + start,
                    best.classes[kept].cpu().numpy(),
                    best.scores[kept].double().cpu().numpy(),
                )

    def _pieces(self, features: np.ndarray) -> Iterator[tuple[int, range, Points, Prediction]]:
        """Pieces bound the memory. Margins as wide as a point can see keep the result the same."""
        model, margin = self.card.model, self.detector.reach
        step = len(features) if margin is None else model.aligned(max(PIECE_ROWS, 4 * margin))
        margin = margin or 0
        for first in range(0, len(features), step):
            start = max(0, first - margin)
            x, crop = self._row(features[start : first + step + margin])
            own = range(first - start, min(first + step, len(features)) - start)
            yield start, own, Points.of(crop, model.levels), self.detector(x, crop)

    def _row(self, features: np.ndarray) -> tuple[Tensor, Tensor]:
        x = self.detector.standardize(torch.from_numpy(features).to(self.device))
        padding = -len(x) % self.card.model.coarsest_stride
        crop = F.pad(x.new_ones(len(x), dtype=torch.int64), (0, padding))
        return F.pad(x, (0, 0, 0, padding))[None], crop[None]


def _best(parts: list[Columns], count: int) -> Columns:
    segments, classes, scores = map(np.concatenate, zip(*parts, strict=True))
    kept = np.sort((-scores).argsort(kind="stable")[:count])
    return segments[kept], classes[kept], scores[kept]
