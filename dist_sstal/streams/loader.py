"""Building this rank's batches ahead of the step.

Every draw is keyed by seed, pool, lane and step, so the global batch is the same on any ranks.
"""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.utils._pytree import tree_map

from dist_sstal.augment.noise import draw_noise
from dist_sstal.augment.views import Replay, View, build_view
from dist_sstal.cluster import collectives
from dist_sstal.cluster.device import current_device
from dist_sstal.config import Config
from dist_sstal.streams.backgrounds import find_background
from dist_sstal.streams.batch import Batch, Needs
from dist_sstal.streams.order import Cursor, Pool, Stream
from dist_sstal.streams.rows import (
    Crop,
    most_crops,
    plan_row,
    row_instances,
    row_supervision,
    shown_rows,
)
from dist_sstal.streams.scenes import Scenes
from dist_sstal.streams.survey import Survey

STEPS_AHEAD = 3
READERS = 8
_ORDER, _DRAWS = 0, 1  # keep the two uses of the seed apart

Cursors = dict[str, Cursor]  # by lane name, such as "labeled/0"


@dataclass
class Loaded:
    step: int
    batch: Batch
    cursors: Cursors  # of this rank's lanes, after the step
    unlabeled_crops: list[list[Crop]]  # of each row that the teacher sees


class Loader:
    def __init__(self, survey: Survey, config: Config, needs: Needs, cursors: Cursors) -> None:
        self.training, self.config, self.needs = survey.training, config, needs
        self.pin = current_device().type == "cuda"
        self._streams = {Pool.LABELED: self._stream(Pool.LABELED, config.batch.labeled)}
        if needs.unlabeled and len(self.training.unlabeled):
            self._streams[Pool.UNLABELED] = self._stream(Pool.UNLABELED, config.batch.unlabeled)
        self._cursors = {
            _name(pool, lane): cursors.get(_name(pool, lane), Cursor())
            for pool, lane in self._lanes(*self._streams)
        }
        self._scenes = Scenes(survey, config)

    def batches(self, first_step: int) -> Generator[Loaded]:
        """One thread plans steps in order, since cursors chain; several read their features."""
        steps = range(first_step, self.config.steps + 1)
        with ThreadPoolExecutor(READERS) as readers, ThreadPoolExecutor(1) as planner:
            ahead = deque(
                planner.submit(self._start, step, readers) for step in steps[:STEPS_AHEAD]
            )
            for step in steps:
                loaded, reads = ahead.popleft().result()
                if step + STEPS_AHEAD in steps:
                    ahead.append(planner.submit(self._start, step + STEPS_AHEAD, readers))
                for read in reads:
                    read.result()
                yield loaded

    def _start(self, step: int, readers: ThreadPoolExecutor) -> tuple[Loaded, list[Future]]:
        config, training = self.config, self.training
        lanes = self._lanes(*(self._streams if step > config.burn_in else [Pool.LABELED]))
        labeled_rows, row_length = len(self._lanes(Pool.LABELED)), config.batch.row_length
        features = self._buffer(len(lanes), row_length)
        background = self._buffer(labeled_rows, row_length if config.augment.vba else 0)
        share = np.zeros((labeled_rows, row_length), np.float32)
        swapping = len(lanes) > labeled_rows and config.npl.scenes and config.augment.offset > 0
        scenes = self._buffer(len(lanes), swapping * (most_crops(config) + 1), "float32")
        reads, views, noises, kinds, labels, unlabeled_crops = [], [], [], [], [], []

        for row, (pool, lane) in enumerate(lanes):
            random = np.random.default_rng([config.seed, _DRAWS, pool, lane, step])
            next_video = partial(self._next_video, pool, lane)
            labeled = pool is Pool.LABELED
            crops, replays = plan_row(random, next_video, training, config, self.needs.gap, labeled)
            views.append(build_view(replays, row_length))
            offset = self._scenes.draw_offset(random, swapping)
            noises.append(draw_noise(random, config, replays, offset, self.needs.branches, labeled))
            kinds.append(row_supervision(crops, training, row_length))
            labels.append(row_instances(crops, training, config.batch.instances))
            fills: list[Fill] = [(c.at, c.rows, partial(self._read_crop, c)) for c in crops]
            reads.append(readers.submit(_fill, features[row].numpy(), fills))
            if swapping:
                reads.append(readers.submit(self._scenes.fill, scenes[row].numpy(), crops))
            # The rest of a partly labelled video gets pseudo labels in labelled rows too.
            if not labeled or (len(lanes) > labeled_rows and training.split.stretches):
                unlabeled_crops.append(crops)
            if labeled and config.augment.vba:
                fills = self._plan_background(random, crops, share[row])
                reads.append(readers.submit(_fill, background[row].numpy(), fills))

        speeds = config.npl.speeds if unlabeled_crops else ()
        batch = Batch(
            features=features,
            view=self._stack(views),
            noise=self._stack(noises),
            supervision=self._tensor(*kinds),
            labels=self._stack(labels),
            background=background,
            background_share=self._tensor(*share),
            scenes=scenes,
            teacher_views=[self._teacher_view(unlabeled_crops, speed) for speed in speeds],
        )
        return Loaded(step, batch, dict(self._cursors), unlabeled_crops), reads

    def _plan_background(
        self, random: np.random.Generator, crops: list[Crop], share: np.ndarray
    ) -> list[Fill]:
        fills: list[Fill] = []
        for crop in crops:
            wanted = random.random() < self.config.augment.vba
            if wanted and (found := find_background(random, crop, self.training)):
                share[crop.at : crop.at + crop.rows] = 1 - self.config.augment.vba_lambda
                fills.append((crop.at, crop.rows, partial(found.read_into, self.training)))
        return fills

    def _teacher_view(self, rows: list[list[Crop]], speed: float) -> View:
        length = self.config.batch.row_length

        def replay(crop: Crop) -> Replay:
            return Replay(crop.at, crop.rows, shown_rows(crop.rows, 1 / speed, length - crop.at))

        return self._stack([build_view([replay(crop) for crop in crops], length) for crops in rows])

    def _read_crop(self, crop: Crop, out: np.ndarray) -> None:
        self.training.read_into(out, crop.video, crop.start)

    def _next_video(self, pool: Pool, lane: int) -> int:
        name = _name(pool, lane)
        video, self._cursors[name] = self._streams[pool].next(lane, self._cursors[name])
        return video

    def _stream(self, pool: Pool, lanes: int) -> Stream:
        videos = self.training.labeled if pool is Pool.LABELED else self.training.unlabeled
        shards = self.training.data.index.shard[videos]
        return Stream(videos, shards, lanes, key=(self.config.seed, _ORDER, pool))

    def _lanes(self, *pools: Pool) -> list[tuple[Pool, int]]:
        own = collectives.own_lanes
        return [(pool, lane) for pool in pools for lane in own(self._streams[pool].lanes)]

    def _buffer(self, rows: int, time: int, kind: str | None = None) -> Tensor:
        dtype = getattr(torch, kind or self.training.data.dtype.name)
        return torch.empty(rows, time, self.training.channels, dtype=dtype, pin_memory=self.pin)

    def _stack[Parts](self, rows: list[Parts]) -> Parts:
        return tree_map(self._tensor, *rows)

    def _tensor(self, *rows: np.ndarray) -> Tensor:
        stacked = torch.from_numpy(np.stack(rows))
        return stacked.pin_memory() if self.pin else stacked


Fill = tuple[int, int, Callable[[np.ndarray], None]]  # position, rows, and how to read them


def _fill(row: np.ndarray, fills: list[Fill]) -> None:
    """Read each part into its place, and zero what lies between."""
    done = 0
    for at, rows, read_into in fills:
        row[done:at] = 0
        read_into(row[at : at + rows])
        done = at + rows
    row[done:] = 0


def _name(pool: Pool, lane: int) -> str:
    return f"{pool.name.lower()}/{lane}"
