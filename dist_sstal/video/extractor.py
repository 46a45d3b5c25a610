"""One video file to feature rows. Without the `video` extra, importing this is a `UserError`."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch
from tqdm import tqdm

from dist_sstal.cluster.device import choose_device
from dist_sstal.errors import UserError
from dist_sstal.formats.extractor_record import FORMAT_VERSION, Extractor

try:
    from dist_sstal.video.frames import Frames
    from dist_sstal.video.pretrained import Backbone
except ModuleNotFoundError as error:
    raise UserError(
        f"Reading video needs the video extra, and {error.name} is missing. "
        'In the folder of dist-sstal, run: pip install ".[video]"'
    ) from error

IMAGE_CLOCK, VIDEO_CLOCK = (4.0, 1), (16.0, 4)  # fps and stride: four rows a second
FRAMES_PER_BATCH = {"cpu": 8, "cuda": 256}


class VideoFeatures:
    """Makes the features that an `Extractor` describes."""

    def __init__(
        self,
        extractor: Extractor,
        device: torch.device | None = None,
        backbone: Backbone | None = None,
    ) -> None:
        self.extractor = extractor
        self.backbone = backbone or Backbone(
            extractor.backbone, device or choose_device(), extractor.size, extractor.version
        )
        if self.backbone.checksum != extractor.checksum:
            raise UserError(
                f"{self.backbone.name} is not the backbone that made the features: its checksum "
                f"is {self.backbone.checksum}, not {extractor.checksum}. Restore the original."
            )
        self.batch_size = max(1, FRAMES_PER_BATCH[self.backbone.device.type] // extractor.window)

    @classmethod
    def of(
        cls,
        backbone: str,
        fps: float | None = None,
        stride: int | None = None,
        size: int | None = None,
        version: int = FORMAT_VERSION,
        device: torch.device | None = None,
    ) -> Self:
        """A new extractor around a backbone, by default on the clock that suits it."""
        loaded = Backbone(backbone, device or choose_device(), size, version)
        usual_fps, usual_stride = IMAGE_CLOCK if loaded.window == 1 else VIDEO_CLOCK
        extractor = Extractor(
            version=loaded.version,
            backbone=loaded.name,
            checksum=loaded.checksum,
            fps=fps or usual_fps,
            stride=stride or usual_stride,
            window=loaded.window,
            size=loaded.size,
        )
        return cls(extractor, backbone=loaded)

    def __call__(self, path: Path) -> tuple[np.ndarray, float]:
        """Float32 `[time, channels]`, and the video's duration in seconds."""
        frames = Frames(path, self.extractor.fps, self.backbone.shape_for)
        clips, rows = _clips(frames, self.extractor.window, self.extractor.stride), []

        def read() -> np.ndarray:
            return np.array(list(islice(clips, self.batch_size)))

        bar = tqdm(desc=path.name, unit=" rows", delay=2, disable=None, leave=False)
        with bar, ThreadPoolExecutor(1) as reader:
            ahead = reader.submit(read)
            while len(batch := ahead.result()):
                ahead = reader.submit(read)  # decode the next batch while this one runs
                rows.append(self.backbone(batch))
                bar.update(len(batch))
        return np.concatenate(rows), frames.duration


def _clips(pictures: Iterable[np.ndarray], window: int, stride: int) -> Iterator[list[np.ndarray]]:
    """Every whole window. A video shorter than one is filled up with its last picture."""
    recent: deque[np.ndarray] = deque(maxlen=window)
    for count, picture in enumerate(pictures, 1):
        recent.append(picture)
        if count >= window and (count - window) % stride == 0:
            yield list(recent)
    if len(recent) < window:
        yield [*recent, *[recent[-1]] * (window - len(recent))]
