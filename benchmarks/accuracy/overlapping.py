"""A generated set whose classes come and go independently, as in sports or surgery.

The last class but one always shares the first one's span, and the last lies inside the second's.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.timeline import Timeline

TIMELINE = Timeline(stride=4, window=8, fps=30)
VIDEOS, BUSY_CLASSES = 40, 8  # with more classes than that, each is rarer in proportion


def write_overlapping(out: Path, classes: int) -> None:
    write_packed(out, _videos(classes), stride=TIMELINE.stride, window=TIMELINE.window)


def _videos(classes: int) -> Iterator[Video]:
    random, channels = np.random.default_rng(0), classes + 6
    looks = 4 * np.linalg.qr(random.normal(size=(channels, channels))).Q
    for number in range(VIDEOS):
        rows = int(random.integers(450, 900))
        duration = TIMELINE.duration(rows)
        kinds, seconds = _actions(random, classes, duration)
        # A row's window is two rows wide, and shows an action as far as it covers that window.
        start, end = TIMELINE.to_grid(seconds).T[:, None]
        time = np.arange(rows)[:, None]
        shown = (np.minimum(end, time + 1) - np.maximum(start, time - 1)).clip(0) / 2
        features = shown @ looks[kinds] + random.normal(0, 0.3, (rows, channels))
        role = Role.LABELED if number % 5 else Role.EVALUATION
        actions = Actions(seconds, [f"k{kind}" for kind in kinds])
        yield Video(f"c{number}", role, features.astype("float32"), TIMELINE.fps, duration, actions)


def _actions(
    random: np.random.Generator, classes: int, duration: float
) -> tuple[np.ndarray, np.ndarray]:
    found, rarity = [], max(1, (classes - 2) / BUSY_CLASSES)
    for kind in range(classes - 2):
        start = random.uniform(0, 4.5 * rarity**1.25)
        while (end := start + random.uniform(1, 6)) <= duration:
            found.append((kind, start, end))
            if kind == 0:
                found.append((classes - 2, start, end))
            if kind == 1 and (quarter := (end - start) / 4) > 0.75:
                found.append((classes - 1, start + quarter, end - quarter))
            start = end + random.uniform(1.5, 9 * rarity**1.25)
    table = np.array(found)
    return table[:, 0].astype(int), table[:, 1:]
