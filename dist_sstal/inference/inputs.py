"""What a model can be run on: arrays, feature files, video files and packed data."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from os import PathLike, fspath
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import read_extractor
from dist_sstal.formats.features import ENDINGS, Source, read_for
from dist_sstal.inference.clip import Clip
from dist_sstal.model.card import ModelCard
from dist_sstal.packing.sources import find_sources, is_shards
from dist_sstal.store.reader import PackedData, is_packed
from dist_sstal.video import VIDEO_ENDINGS, find_videos

Reader = Callable[[], Clip]  # nothing is read until it is needed


class Inputs:
    """Finds videos, and refuses those that the model cannot make sense of."""

    def __init__(self, card: ModelCard) -> None:
        self.card = ModelCard.of(card)

    def find(self, places: Sequence[str | PathLike[str]], fps: float | None) -> dict[str, Reader]:
        readers: dict[str, Reader] = {}
        origin: dict[str, str | Path] = {}
        for place in dict.fromkeys(fspath(place) for place in places):
            for video, reader in self._videos_in(place, fps):
                if origin.setdefault(video, place) != place:
                    raise UserError(f"Both {origin[video]} and {place} hold {video}. Give one.")
                readers[video] = reader
        return readers

    def _videos_in(self, place: str | Path, fps: float | None) -> Iterator[tuple[str, Reader]]:
        path = Path(place)
        if is_shards(place):
            for video, source in find_sources(place).items():
                yield video, partial(self._read_features, source, fps)
        elif "://" in str(place) or is_packed(path):
            data = PackedData(place)
            self.card.check_fits(data)
            yield from packed_readers(data, range(len(data.ids))).items()
        elif self._means_videos(path):
            extract = self._extract
            for video, file in find_videos([path]).items():
                yield video, partial(self._read_video, extract, file)
        else:
            extractor = read_extractor(path if path.is_dir() else path.parent)
            self.card.check_extractor(extractor, path)
            for video, source in find_sources(path).items():
                yield video, partial(self._read_features, source, fps)

    def _means_videos(self, path: Path) -> bool:
        """A folder with both is read as features, unless those could only be tables."""
        files = path.rglob("*") if path.is_dir() else [path]
        endings = {file.suffix.lower() for file in files}
        return bool(endings & {*VIDEO_ENDINGS}) and not endings & {*ENDINGS} - {".csv"}

    def _read_features(self, source: Source, fps: float | None) -> Clip:
        return Clip(*read_for(self.card, source, fps))

    def _read_video(self, extract: Callable[[Path], tuple[np.ndarray, float]], file: Path) -> Clip:
        features, duration = extract(file)
        return Clip(*read_for(self.card, features)[:2], duration)

    @cached_property
    def _extract(self) -> Callable[[Path], tuple[np.ndarray, float]]:
        if self.card.extractor is None:
            raise UserError(
                "The model's features did not come from `dist-sstal extract`, so it cannot read "
                "video files. Give it features made the same way as its training data."
            )
        from dist_sstal.video.extractor import VideoFeatures

        return VideoFeatures(self.card.extractor)


def packed_readers(data: PackedData, videos: Sequence[int]) -> dict[str, Reader]:
    def read(video: int) -> Clip:
        return Clip(data.features(video), data.timeline(video), float(data.index.duration[video]))

    return {data.ids[video]: partial(read, video) for video in videos}
