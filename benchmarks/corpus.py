"""Generated features under the real lengths and segments of THUMOS14 and ActivityNet."""

import functools
import itertools
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from dist_sstal.formats.annotations import Entry, read_annotations
from dist_sstal.segments import Actions, length
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.timeline import Timeline


@dataclass(frozen=True)
class Source:
    """A subset of real annotations, and the features that go with them."""

    file: str
    subset: str
    stride: int
    window: int = 16
    fps: float | None = None  # if the extractor resampled every video
    channels: int = 2048
    classes: int = 20

    def entries(self, bench: Bench) -> dict[str, Entry]:
        everything = _read(bench.data / self.file)
        return {name: entry for name, entry in everything.items() if entry.subset == self.subset}

    def timeline(self, entry: Entry) -> Timeline:
        return Timeline(self.stride, self.window, self.fps or entry.fps or 0)

    def rows(self, entry: Entry) -> int:
        return max(1, int(self.timeline(entry).rows(entry.duration or 0)))


_read = functools.cache(read_annotations)
THUMOS14 = Source("thumos14/actionformer.json", "Validation", stride=4)
THUMOS14_TEST = replace(THUMOS14, subset="Test")
ACTIVITYNET = Source("activitynet/anet_anno_action.json", "training", stride=16, fps=25)
ACTIVITYNET_VALIDATION = replace(ACTIVITYNET, subset="validation")


class Corpus:
    """Some of a source's videos as files that both sides read. Each is written on first use."""

    def __init__(self, bench: Bench, source: Source, count: int) -> None:
        self.source, self.folder = source, bench.folder()
        self.videos = list(_videos(source, _typical(source, source.entries(bench), count)))
        self.classes = sorted({label for video in self.videos for label in video.actions.labels})

    @functools.cached_property
    def features(self) -> Path:
        folder = self.folder / "features"
        folder.mkdir()
        for video in self.videos:
            np.save(folder / f"{video.id}.npy", video.features)
        return folder

    @functools.cached_property
    def annotations(self) -> Path:
        database = {
            video.id: {
                "subset": "training",
                "fps": video.fps,
                "duration": video.duration,
                "annotations": [
                    {"label": label, "label_id": self.classes.index(label), "segment": [*segment]}
                    for label, segment in zip(
                        video.actions.labels, video.actions.segments, strict=True
                    )
                ],
            }
            for video in self.videos
        }
        path = self.folder / "annotations.json"
        path.write_text(json.dumps({"database": database}))
        return path

    @functools.cached_property
    def packed(self) -> Path:
        path = self.folder / "packed"
        write_packed(path, self.videos, stride=self.source.stride, window=self.source.window)
        return path


corpus = functools.cache(Corpus)


def _typical(source: Source, entries: dict[str, Entry], count: int) -> dict[str, Entry]:
    """`count` videos at even quantiles of length, so that a few stand for all."""
    names = [name for name, entry in entries.items() if len(_sound_segments(entry))]
    names.sort(key=lambda name: source.rows(entries[name]))
    chosen = sorted({names[int((place + 0.5) * len(names) / count)] for place in range(count)})
    return {name: entries[name] for name in chosen}


def _sound_segments(entry: Entry) -> np.ndarray:
    segments = entry.actions.segments.clip(0, entry.duration)
    return segments[length(segments) > 0.1]


def _videos(source: Source, entries: dict[str, Entry]) -> Iterator[Video]:
    """Features are views of one block of noise. Classes take turns, so few videos show them all."""
    random, rows = np.random.default_rng(0), [source.rows(entry) for entry in entries.values()]
    noise = random.random((max(rows) + 1024, source.channels), np.float32)
    labels = itertools.cycle(f"class{number:03d}" for number in range(source.classes))
    for (name, entry), count in zip(entries.items(), rows, strict=True):
        features = noise[random.integers(len(noise) - count) :][:count]
        segments, timeline = _sound_segments(entry), source.timeline(entry)
        actions = Actions(segments, [next(labels) for _ in segments])
        yield Video(name, Role.LABELED, features, timeline.fps, entry.duration or 0, actions)
