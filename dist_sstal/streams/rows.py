"""Filling a row: which part of which video goes where, and with which labels."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dist_sstal.augment.views import Replay
from dist_sstal.config import Config
from dist_sstal.segments import intersection, length
from dist_sstal.streams.batch import Instances, Supervision
from dist_sstal.streams.training_set import Labels, TrainingSet

START_TRIES = 16
CONTEXT_STRIDES = 2  # shown on both sides of a labelled stretch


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
    taught = not labeled or training.split.stretches
    slowest = max(1, 1 / min(config.npl.speeds)) if taught else 1
    crops, replays = [], []
    at, slots = 0, config.batch.instances
    while at < row_length and slots:
        video = next_video()
        first, total = _window(random, video, training, config, labeled)
        stretch = (1 + config.augment.warp) ** random.uniform(-1, 1)
        widest = max(stretch, slowest)  # every view of a crop must fit its place
        wanted = round(total * random.uniform(config.augment.crop, 1))
        rows = max(1, min(wanted, int((row_length - at) / widest)))
        segments = training.labels(video).segments
        start = first + _start(random, total, rows, segments - first if labeled else segments[:0])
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


def _window(
    random: np.random.Generator, video: int, training: TrainingSet, config: Config, labeled: bool
) -> tuple[int, int]:
    """The first row and length of what a crop is cut from: a labelled stretch, or the video."""
    rows = int(training.rows[video])
    if not labeled or video not in training.split.stretches:
        return 0, rows
    stretches = training.stretches(video)
    sizes = length(stretches) + 1
    start, end = random.choice(stretches, p=sizes / sizes.sum())
    context = CONTEXT_STRIDES * config.model.coarsest_stride
    first = max(0, round(start) - context)
    return first, min(rows, round(end) + context) - first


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


def row_labels(crops: Sequence[Crop], labels_of: Callable[[int], Labels]) -> Labels:
    """In positions of the row. An action of which under half is in its crop counts as cut."""
    parts = [(np.empty((0, 2)), np.empty(0, np.int64), np.empty(0, bool))]
    for video, start, rows, at in crops:
        segments, classes, cut = labels_of(video)
        share = _share_inside(segments, start, rows)
        placed, inside = (segments - start).clip(-0.5, rows - 0.5) + at, share > 0
        parts.append((placed[inside], classes[inside], (cut | (share < 0.5))[inside]))
    return Labels(*map(np.concatenate, zip(*parts, strict=True)))


def row_instances(crops: Sequence[Crop], training: TrainingSet, slots: int) -> Instances:
    """The labels of a row, as arrays. A cut action is ignored, so it teaches no false boundary."""
    segments, classes, cut = row_labels(crops, training.labels)

    def slotted(column: np.ndarray, dtype: type) -> Any:
        out: np.ndarray = np.zeros((slots, *column.shape[1:]), dtype)
        out[: len(column)] = column[:slots]
        return out

    return Instances(
        slotted(segments, np.float32),
        slotted(classes, np.int64),
        slotted(~cut, np.float32),
        slotted(cut, bool),
    )


def row_supervision(crops: Sequence[Crop], training: TrainingSet, row_length: int) -> np.ndarray:
    kinds = np.full(row_length, Supervision.IGNORED, np.int8)
    for video, start, rows, at in crops:
        own = kinds[at : at + rows]
        own[:] = Supervision.UNLABELED
        if training.is_labeled[video]:
            labeled = rows_inside(training.stretches(video) - start, rows)
            own[labeled] = Supervision.LABELED
            if len(ignored := training.ignored(video)):
                known = rows_inside(training.labels(video).segments - start, rows)
                own[labeled & rows_inside(ignored - start, rows) & ~known] = Supervision.IGNORED
    return kinds


def rows_inside(spans: np.ndarray, rows: int) -> np.ndarray:
    """Whether each of the first `rows` positions lies in one of the spans."""
    starts, ends, time = *np.sort(spans, 0).T, np.arange(rows)
    return starts.searchsorted(time, "right") > ends.searchsorted(time)
