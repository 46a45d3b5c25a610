from collections import Counter

import numpy as np
import pytest

from dist_sstal.streams.order import Cursor, Stream


def visits(stream, lane, passes):
    """The lane's videos in its first passes, each with the number of its pass."""
    cursor = Cursor()
    while True:
        video, cursor = stream.next(lane, cursor)
        if cursor.passes >= passes:
            return
        yield cursor.passes, video


@pytest.mark.parametrize(
    ("count", "shard_size", "lanes"), [(4, 4, 1), (4, 1, 16), (101, 7, 4), (5000, 300, 1024)]
)
def test_every_video_comes_once_per_pass(count, shard_size, lanes):
    videos = 3 * np.arange(count)
    stream = Stream(videos, np.arange(count) // shard_size, lanes, key=(0,))
    seen = Counter(visit for lane in range(lanes) for visit in visits(stream, lane, 2))
    assert seen == Counter((number, video) for number in range(2) for video in videos)


def test_few_videos_feed_many_lanes_evenly():
    stream = Stream(np.arange(4), np.zeros(4), 16, key=(0,))
    assert {len(list(visits(stream, lane, 32))) for lane in range(16)} == {8}


def test_a_lane_stays_within_few_shards_and_passes_differ():
    stream = Stream(np.arange(1000), np.arange(1000) // 50, 10, key=(0,))
    order = [video for _, video in visits(stream, 3, 2)]
    assert len({video // 50 for video in order[:100]}) == 2
    assert order[:100] != sorted(order[:100]) and set(order[:100]) != set(order[100:])
