"""What a model can be run on: arrays, feature files, video files and packed data."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.formats.features import FeatureSource, Source
from dist_sstal.formats.features.finding import feature_files
from dist_sstal.formats.features.source import TABLE_ENDINGS
from dist_sstal.formats.id_lists import ids_of, named_in
from dist_sstal.inference.clip import Clip, clip_of
from dist_sstal.model.card import ModelCard
from dist_sstal.packing.sources import find_sources, is_shards
from dist_sstal.packing.time_base import extractor_records
from dist_sstal.store.reader import PackedData, is_packed
from dist_sstal.store.remote import is_url, without_secrets
from dist_sstal.video import VIDEO_ENDINGS, find_videos

Reader = Callable[[], Clip]  # nothing is read until it is needed


class _Found(NamedTuple):
    read: Reader
    place: str  # the input that holds it
    file: Path | None = None  # if it has one to itself


class Inputs:
    """Finds videos, and refuses those that the model cannot make sense of."""

    def __init__(self, card: ModelCard, device: str = "auto") -> None:
        self.card, self.device = ModelCard.of(card), device

    def find(self, places: Sequence[str | PathLike[str]], fps: float | None) -> dict[str, Reader]:
        namesakes = defaultdict(list)
        for place in dict.fromkeys(fspath(place) for place in places):
            for video, found in self._videos_in(place, fps):
                namesakes[video].append(found)
        readers: dict[str, Reader] = {}
        for name, found_ones in namesakes.items():
            for video, read in _told_apart(name, found_ones).items():
                if readers.setdefault(video, read) is not read:
                    raise UserError(f"Two inputs would get the id {video}. Give one at a time.")
        return readers

    def _videos_in(self, place: str, fps: float | None) -> Iterator[tuple[str, _Found]]:
        path, shards = Path(place), is_shards(place)
        if not shards and (is_url(place) or is_packed(path)):
            data = PackedData(place)
            self.card.check_fits(data)
            for video, read in packed_readers(data, range(len(data.ids))).items():
                yield video, _Found(read, place)
        elif (videos := [] if shards else _video_files(path)) and not self._has_features(path):
            extract = self._extract
            for video, file in find_videos([path]).items():
                yield video, _Found(partial(self._read_video, extract, file), place, file)
        else:
            sources = find_sources(place)
            for folder, extractor in extractor_records(path, sources.values()).items():
                self.card.check_extractor(extractor, folder)
            if others := sorted({*map(str, videos)} - named_in(map(str, videos), sources)):
                tell(f"{path} is read as features, which leaves out {some_of(others)}.")
            for video, source in sources.items():
                alone = (
                    source.path if isinstance(source, FeatureSource) and not source.entry else None
                )
                yield video, _Found(partial(self._read_features, source, fps), place, alone)

    def _has_features(self, path: Path) -> bool:
        """Tables beside videos are their poses, unless the model reads the videos themselves."""
        files = feature_files(path) if path.is_dir() else []
        if self.card.extractor:
            return any(file.suffix.lower() not in TABLE_ENDINGS for file in files)
        return bool(files)

    def _read_features(self, source: Source, fps: float | None) -> Clip:
        return clip_of(source, self.card, fps)

    def _read_video(self, extract: Callable[[Path], tuple[np.ndarray, float]], file: Path) -> Clip:
        features, duration = extract(file)
        return clip_of(features, self.card, None)._replace(duration=duration)

    @cached_property
    def _extract(self) -> Callable[[Path], tuple[np.ndarray, float]]:
        if self.card.extractor is None:
            raise UserError(
                "The model's features did not come from `dist-sstal extract`, so it cannot read "
                "video files. Give it features made the same way as its training data."
            )
        from dist_sstal.cluster.device import choose_device
        from dist_sstal.video.extractor import VideoFeatures

        return VideoFeatures(self.card.extractor, choose_device(self.device))


def _video_files(path: Path) -> list[Path]:
    files = path.rglob("[!.]*") if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in VIDEO_ENDINGS]


def _told_apart(name: str, found: Sequence[_Found]) -> dict[str, Reader]:
    """Files of one name from several inputs go by their paths, as they would in one folder."""
    if len(found) == 1:
        return {name: found[0].read}
    by_file = {one.file.resolve(): one.read for one in found if one.file}
    if len({file.with_suffix("") for file in by_file}) < len(found):
        places = " and ".join(without_secrets(one.place) for one in found[:2])
        raise UserError(f"Both {places} hold {name}. Give one.")
    return {video: by_file[file] for video, file in ids_of(by_file).items()}


def packed_readers(data: PackedData, videos: Sequence[int]) -> dict[str, Reader]:
    def read(video: int) -> Clip:
        return Clip(data.features(video), data.timeline(video), float(data.index.duration[video]))

    return {data.ids[video]: partial(read, video) for video in videos}
