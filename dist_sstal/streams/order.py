"""The order in which lanes visit videos.

Each pass shuffles the shards, then the videos within each, and cuts that order into one run per
lane. So every video comes once per pass, a lane opens few shards, and its place is two numbers.
"""

import functools
from enum import IntEnum
from typing import NamedTuple

import numpy as np


class Pool(IntEnum):
    LABELED = 0
    UNLABELED = 1


class Cursor(NamedTuple):
    passes: int = 0
    taken: int = 0  # of the lane's run in this pass


class Stream:
    def __init__(self, videos: np.ndarray, shards: np.ndarray, lanes: int, key: tuple[int, ...]):
        """`videos` ascend, and `shards` holds the shard of each."""
        self.videos, self.lanes, self.key = videos, lanes, key
        _, self._starts, self._sizes = np.unique(shards, return_index=True, return_counts=True)
        self._shard_order = functools.lru_cache(4)(self._shuffle_shards)
        self._video_order = functools.lru_cache(64)(self._shuffle_videos)

    def next(self, lane: int, cursor: Cursor) -> tuple[int, Cursor]:
        """The lane's next video, and its cursor afterwards."""
        passes, taken = cursor
        while taken >= len(run := self._run(lane, passes)):
            passes, taken = passes + 1, 0
        order, ends = self._shard_order(passes)
        place = int(np.searchsorted(ends, run[taken], side="right"))
        videos = self._video_order(passes, int(order[place]))
        return int(videos[run[taken] - ends[place]]), Cursor(passes, taken + 1)

    def _run(self, lane: int, passes: int) -> range:
        turn = (lane + passes) % self.lanes  # so that short and empty runs go round
        count = len(self.videos)
        return range(turn * count // self.lanes, (turn + 1) * count // self.lanes)

    def _shuffle_shards(self, passes: int) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng([*self.key, passes, 0]).permutation(len(self._sizes))
        return order, self._sizes[order].cumsum()

    def _shuffle_videos(self, passes: int, shard: int) -> np.ndarray:
        videos = self.videos[self._starts[shard] :][: self._sizes[shard]]
        return np.random.default_rng([*self.key, passes, 1 + shard]).permutation(videos)
