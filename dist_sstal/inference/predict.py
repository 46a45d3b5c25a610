"""Running a model over users' files."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from dist_sstal import distributed
from dist_sstal.data.features import FeatureSource, find_features
from dist_sstal.data.packed import PackedData, is_packed
from dist_sstal.errors import UserError
from dist_sstal.inference.localizer import Localizer
from dist_sstal.model.weights import ModelCard
from dist_sstal.segments import Actions
from dist_sstal.timeline import Timeline


class Clip(NamedTuple):
    features: np.ndarray
    timeline: Timeline
    duration: float | None


Readers = dict[str, Callable[[], Clip]]  # by video id; nothing is read until it is needed


def find_inputs(paths: Sequence[Path], card: ModelCard, fps: float | None) -> Readers:
    readers: Readers = {}
    origin: dict[str, Path] = {}
    for path in dict.fromkeys(paths):
        for video, reader in _videos_in(path, card, fps):
            if origin.setdefault(video, path) != path:
                raise UserError(f"Both {origin[video]} and {path} hold video {video}. Give one.")
            readers[video] = reader
    return readers


def packed_inputs(data: PackedData, videos: Sequence[int]) -> Readers:
    def read(video: int) -> Clip:
        return Clip(data.features(video), data.timeline(video), float(data.index.duration[video]))

    return {data.ids[video]: partial(read, video) for video in videos}


def detect_all(
    localizer: Localizer, readers: Mapping[str, Callable[[], Clip]]
) -> dict[str, Actions]:
    quiet = not distributed.is_main()
    videos = tqdm(readers.items(), "detect", unit="video", delay=2, leave=False, disable=quiet)
    return {video: localizer.detect(*read()) for video, read in videos}


def _videos_in(
    path: Path, card: ModelCard, fps: float | None
) -> Iterator[tuple[str, Callable[[], Clip]]]:
    if is_packed(path):
        data = PackedData(path)
        card.check_fits(data)
        yield from packed_inputs(data, range(len(data.ids))).items()
        return
    sources = find_features(path)
    timeline = card.timeline(fps)

    def read(source: FeatureSource) -> Clip:
        return Clip(source.read(card.channels), timeline, None)

    yield from ((video, partial(read, source)) for video, source in sources.items())
