"""Running a model over users' files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dist_sstal import distributed
from dist_sstal.data.packed import PackedData
from dist_sstal.inference.localizer import Localizer
from dist_sstal.segments import Actions


def detect_packed(localizer: Localizer, data: PackedData, videos: np.ndarray) -> dict[str, Actions]:
    return {
        data.ids[video]: localizer.detect(
            data.features(video), data.timeline(video), float(data.index.duration[video])
        )
        for video in tqdm(
            videos, "detect", unit="video", delay=2, disable=not distributed.is_main()
        )
    }
