"""A set with its unlabelled pool changed, to test what NPL assumes of that pool."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.streams.rows import rows_inside
from dist_sstal.streams.split import choose_labeled
from dist_sstal.timeline import Timeline

# From a hidden video, its place in the pool and its timeline, to what stands in its place.
type Change = Callable[[Video, int, Timeline], Video | None]
_NOTHING = Actions(np.empty((0, 2)), [])  # hidden labels only observe, so they may be lost


def _emptied(video: Video, place: int, timeline: Timeline) -> Video:
    """Every second one holds only its own background."""
    if place % 2:
        return video
    busy = rows_inside(timeline.to_grid(video.actions.segments), len(video.features))
    idle = video.features[~busy] if not busy.all() else video.features[:1]
    return replace(video, features=np.resize(idle, video.features.shape), actions=_NOTHING)


def _foreign(video: Video, place: int, timeline: Timeline) -> Video:
    """In every third one, the actions have their channels rotated, and so are of no known class."""
    if place % 3:
        return video
    busy = rows_inside(timeline.to_grid(video.actions.segments), len(video.features))
    features, mean = video.features.astype(np.float32), video.features.mean(0, dtype=np.float32)
    spread = features.std(0) + 1e-6
    features[busy] = mean + spread * np.roll((features[busy] - mean) / spread, 7, axis=1)
    return replace(video, features=features, actions=_NOTHING)


def _sparse(video: Video, place: int, timeline: Timeline) -> Video:
    """Each has the actions of half its classes cut out."""
    names = np.random.default_rng(place).permutation(sorted(set(video.actions.labels)))
    return _without(video, names[: len(names) // 2], timeline)


def _rarer(video: Video, place: int, timeline: Timeline) -> Video:
    """Two in three have their first class by name cut out, which is then a third as frequent."""
    return _without(video, sorted(video.actions.labels)[:1], timeline) if place % 3 else video


def _without(video: Video, names: Sequence[str], timeline: Timeline) -> Video:
    gone = np.isin(video.actions.labels, names)
    kept = ~rows_inside(timeline.to_grid(video.actions.segments[gone]), len(video.features))
    kept[0] = True
    duration = timeline.duration(int(kept.sum()))
    return replace(video, features=video.features[kept], duration=duration, actions=_NOTHING)


POOLS: dict[str, Change] = {
    "emptied": _emptied,
    "sparse": _sparse,
    "rarer": _rarer,
    "foreign": _foreign,
    "half": lambda video, place, _: None if place % 2 else video,
    "quarter": lambda video, place, _: None if place % 4 else video,
}


def write_with_pool(data: PackedData, labeled: str, pool: str, out: Path) -> None:
    """`labeled` is a file of ids."""
    hidden = np.setdiff1d(data.videos(Role.LABELED), choose_labeled(data, labeled, seed=0).videos)
    places = {video: place for place, video in enumerate(hidden.tolist())}

    def videos() -> Iterator[Video]:
        for number, name in enumerate(data.ids):
            timeline, role = data.timeline(number), Role(data.index.role[number])
            duration, actions = float(data.index.duration[number]), data.actions(number)
            video = Video(name, role, data.features(number), timeline.fps, duration, actions)
            changed = POOLS[pool](video, places[number], timeline) if number in places else video
            if changed:
                yield changed

    write_packed(out, videos(), stride=data.manifest.stride, window=data.manifest.window)
