"""A trained model, ready to turn one video's features into actions."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from dist_sstal.inference.leveling import leveled
from dist_sstal.inference.network import Network, Proposals
from dist_sstal.model.decoding import best_pairs
from dist_sstal.model.nms import soft_nms
from dist_sstal.segments import Actions, length
from dist_sstal.streams.resize import resize
from dist_sstal.timeline import Timeline

if TYPE_CHECKING:  # an exported model runs without the libraries that these import
    from dist_sstal.inference.inputs import Reader
    from dist_sstal.model.card import ModelCard

PIECE_ROWS = 16384
SHORTEST = 0.05  # in feature rows
Columns = tuple[np.ndarray, np.ndarray, np.ndarray]  # segments, classes and scores


class Localizer:
    def __init__(self, card: ModelCard, network: Network) -> None:
        self.card, self.network = card, network

    def each(
        self, readers: Mapping[str, Reader], quiet: bool = False
    ) -> Iterator[tuple[str, Actions]]:
        return ((video, self.detect(*read())) for video, read in with_progress(readers, quiet))

    def detect(
        self, features: np.ndarray, timeline: Timeline, duration: float | None = None
    ) -> Actions:
        """The long ranked list that mAP wants, in seconds."""
        duration = duration or timeline.duration(len(features))
        if rows := self.card.model.resize:
            features, timeline = resize(features, rows), timeline.resized(len(features), rows)
        segments, classes, scores = self._merged_looks(features)
        seconds = timeline.to_seconds(segments).clip(0, duration)
        if self.card.decode.snap:
            # Training cuts actions half a row past the outer rows, but a window reaches further.
            seconds[segments[:, 0] < -0.25, 0] = 0
            seconds[segments[:, 1] > len(features) - 0.75, 1] = duration
        kept = length(seconds) > 0
        labels = [self.card.classes[c] for c in classes[kept]]
        return leveled(Actions(seconds[kept], labels, scores[kept]), len(features), self.card)

    def row_scores(
        self, features: np.ndarray, timeline: Timeline, duration: float | None = None
    ) -> np.ndarray:
        """`[rows, classes]`: the best score among the detections that cover each row's centre."""
        found = self.detect(features, timeline, duration)
        assert found.scores is not None
        spans = timeline.to_seconds(np.arange(len(features))).searchsorted(found.segments)
        number = {name: column for column, name in enumerate(self.card.classes)}
        scores = np.zeros((len(features), len(number)), np.float32)
        for i in found.scores.argsort():
            scores[slice(*spans[i]), number[found.labels[i]]] = found.scores[i]
        return scores

    def _limit(self, per_span: int, rows: int) -> int:
        """A video longer than the span gets proportionally more."""
        return math.ceil(per_span * max(1, rows / (self.card.decode.span or rows)))

    def _merged_looks(self, features: np.ndarray) -> Columns:
        config = self.card.decode
        found = [self._best_candidates(features, speed) for speed in config.speeds]
        looks = np.repeat(range(len(found)), [len(scores) for *_, scores in found])
        segments, classes, scores = map(np.concatenate, zip(*found, strict=True))
        count = self._limit(config.detections, len(features))
        return soft_nms(segments, classes, scores, count, config, looks if found[1:] else None)

    def _best_candidates(self, features: np.ndarray, speed: float = 1) -> Columns:
        """The levels of a very long video share one allowance, which bounds the memory."""
        per_level = self.card.decode.candidates
        count = max(per_level * self.card.model.levels, self._limit(per_level, len(features)))
        rows = max(1, round(len(features) / speed))
        step = len(features) / rows
        held: list[Columns] = []
        for part in self._candidates(features, ((np.arange(rows) + 0.5) * step).astype(int)):
            held.append(part)
            if sum(len(scores) for *_, scores in held) > 2 * count:
                held = [_best(held, count)]
        segments, classes, scores = _best(held, count)
        return (segments + 0.5) * step - 0.5, classes, scores

    def _candidates(self, features: np.ndarray, shown: np.ndarray) -> Iterator[Columns]:
        """Those of each level of each piece of a video made of the rows `shown`."""
        config = self.card.decode
        for start, own, (scores, segments, rows, levels) in self._pieces(features, shown):
            count = self._limit(config.candidates, len(own))
            for first, end in pairwise([0, *np.flatnonzero(np.diff(levels)) + 1, len(levels)]):
                points = slice(*first + rows[first:end].searchsorted([own.start, own.stop]))
                if points.start == points.stop:
                    continue
                best = best_pairs(scores[None, points], segments[None, points], count)
                [spans], [classes], [sure], _ = best
                kept = (sure > config.min_score) & (length(spans) > SHORTEST)
                yield spans[kept].astype(float) + start, classes[kept], sure[kept].astype(float)

    def _pieces(
        self, features: np.ndarray, shown: np.ndarray
    ) -> Iterator[tuple[int, range, Proposals]]:
        """Pieces bound the memory. Margins as wide as a point can see keep the result the same."""
        margin = self.network.reach
        # Both are whole strides of the last level, so a piece's points are the video's.
        step = len(shown) if margin is None else max(PIECE_ROWS, 4 * margin)
        margin = margin or 0
        for first in range(0, len(shown), step):
            start = max(0, first - margin)
            own = range(first - start, min(first + step, len(shown)) - start)
            yield start, own, self.network(features[shown[start : first + step + margin]])


def with_progress(
    readers: Mapping[str, Reader], quiet: bool = False
) -> Iterator[tuple[str, Reader]]:
    from tqdm import tqdm

    return iter(tqdm(readers.items(), "detect", unit="video", delay=2, leave=False, disable=quiet))


def _best(parts: list[Columns], count: int) -> Columns:
    segments, classes, scores = map(np.concatenate, zip(*parts, strict=True))
    kept = np.sort((-scores).argsort(kind="stable")[:count])
    return segments[kept], classes[kept], scores[kept]
