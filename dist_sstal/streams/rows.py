"""Filling a row: which part of which video goes where, and with which labels."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dist_sstal.augment.views import Replay
from dist_sstal.config import Config
from dist_sstal.segments import intersection, length
from dist_sstal.streams.batch import Instances, Supervision
from dist_sstal.streams.training_set import TrainingSet

START_TRIES = 16


class Crop(NamedTuple):
    """`rows` rows of `video` from `start`, placed at `at` in the row."""

    video: int
    start: int
    rows: int
    at: int


def plan_row(
    random: np.random.Generator,
    next_video: Callable[[], int],
    training: TrainingSet,
    config: Config,
    gap: int,
    labeled: bool,
) -> tuple[list[Crop], list[Replay]]:
    """Lay crops end to end, the last cut to the room left, and say how the student sees each."""
    row_length = config.batch.row_length
    slowest = 1 if labeled else max(1, 1 / min(config.npl.speeds))
    crops, replays = [], []
    at, slots = 0, config.batch.instances
    while at < row_length and slots:
        video = next_video()
        total = int(training.rows[video])
        stretch = (1 + config.augment.warp) ** random.uniform(-1, 1)
        widest = max(stretch, slowest)  # every view of a crop must fit its place
        wanted = round(total * random.uniform(config.augment.crop, 1))
        rows = max(1, min(wanted, int((row_length - at) / widest)))
        segments = training.instances(video)[0] if labeled else np.empty((0, 2))
        start = _start(random, total, rows, segments)
        while (
            count := np.count_nonzero(_share_inside(segments, start, rows))
        ) > slots and rows > 1:
            rows //= 2  # never leave an action in the row without its label
        crops.append(Crop(video, start, rows, at))
        flipped = random.random() < config.augment.flip
        replays.append(Replay(at, rows, shown_rows(rows, stretch, row_length - at), flipped))
        at += config.model.aligned(rows * widest) + gap
        slots = max(0, slots - int(count))
    return crops, replays


def most_crops(config: Config) -> int:
    """Each crop takes a coarsest stride at least, and another to part it from the next."""
    return math.ceil(config.batch.row_length / (2 * config.model.coarsest_stride))


def shown_rows(rows: int, stretch: float, room: int) -> int:
    return min(max(1, round(rows * stretch)), room)


def _start(random: np.random.Generator, total: int, rows: int, segments: np.ndarray) -> int:
    """A start whose crop keeps an action, if one turns up."""
    # Overshooting and clipping shows a video's first and last rows about as often as the rest.
    overshoot = min(rows, total - rows) // 2
    starts = random.integers(-overshoot, total - rows + overshoot + 1, START_TRIES)
    starts = starts.clip(0, total - rows)
    keeps_one = (_share_inside(segments, starts[:, None], rows) >= 0.5).any(1)
    return int(starts[keeps_one.argmax()])


def _share_inside(segments: np.ndarray, start: Any, rows: int) -> np.ndarray:
    window = np.stack([start, start + rows], -1) - 0.5
    return intersection(segments, window) / length(segments)


def row_labels(crops: Sequence[Crop], training: TrainingSet) -> tuple[np.ndarray, ...]:
    """Segments in positions of the row, their classes, and whether half of each is in its crop."""
    parts = [(np.empty((0, 2)), np.empty(0, np.int64), np.empty(0, bool))]
    for video, start, rows, at in crops:
        segments, classes = training.instances(video)
        share = _share_inside(segments, start, rows)
        placed = (segments - start).clip(-0.5, rows - 0.5) + at
        parts.append((placed[share > 0], classes[share > 0], share[share > 0] >= 0.5))
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def row_instances(crops: Sequence[Crop], training: TrainingSet, slots: int) -> Instances:
    """The labels of a row's labelled crops, as arrays. The stump of a cut action is ignored."""
    segments, classes, whole = row_labels(crops, training)

    def slotted(column: np.ndarray, dtype: type) -> Any:
        out: np.ndarray = np.zeros((slots, *column.shape[1:]), dtype)
        out[: len(column)] = column[:slots]
        return out

    return Instances(
        slotted(segments, np.float32),
        slotted(classes, np.int64),
        slotted(whole, np.float32),
        slotted(~whole, bool),
    )


def row_supervision(crops: Sequence[Crop], row_length: int, labeled: bool) -> np.ndarray:
    kinds = np.full(row_length, Supervision.IGNORED, np.int8)
    for crop in crops:
        kinds[crop.at :][: crop.rows] = Supervision.LABELED if labeled else Supervision.UNLABELED
    return kinds
