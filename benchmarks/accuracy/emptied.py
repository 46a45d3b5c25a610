"""Copy packed data, with every second unlabelled recording replaced by its own background."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.streams.split import choose_labeled


def videos(data: PackedData, labeled: str) -> Iterator[Video]:
    hidden = np.setdiff1d(data.videos(Role.LABELED), choose_labeled(data, labeled, seed=0).videos)
    for video, name in enumerate(data.ids):
        features, actions = data.features(video), data.actions(video)
        if video in hidden[::2]:
            start, end = data.timeline(video).to_grid(actions.segments).T[..., None]
            time = np.arange(len(features))
            idle = features[((time < start) | (time > end)).all(0)]
            features = np.resize(idle if len(idle) else features[:1], features.shape)
            actions = Actions(np.empty((0, 2)), [])
        role, fps, duration = (
            getattr(data.index, key)[video] for key in ("role", "fps", "duration")
        )
        yield Video(name, Role(role), features, float(fps), float(duration), actions)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy.emptied", description=__doc__)
    parser.add_argument("data")
    parser.add_argument("labeled", help="the file of ids that keep their labels")
    parser.add_argument("out", type=Path)
    flags = parser.parse_args()
    if flags.out.exists():
        parser.error(f"{flags.out} exists")
    data = PackedData(flags.data)
    stride, window = data.manifest.stride, data.manifest.window
    write_packed(flags.out, videos(data, flags.labeled), stride=stride, window=window)
