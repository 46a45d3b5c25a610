"""The one place that converts between seconds and positions on the feature grid."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Timeline:
    """Feature row `i` sits at the centre of the `window` frames from frame `i * stride`."""

    stride: float
    window: float
    fps: float

    def to_grid(self, seconds: np.ndarray) -> np.ndarray:
        return (seconds * self.fps - self.window / 2) / self.stride

    def to_seconds(self, positions: np.ndarray) -> np.ndarray:
        return (positions * self.stride + self.window / 2) / self.fps

    def frames(self, rows: int) -> float:
        """How many frames `rows` feature rows cover."""
        return (rows - 1) * self.stride + self.window

    def duration(self, rows: int) -> float:
        return self.frames(rows) / self.fps

    def rows(self, duration: float) -> float:
        """How many feature rows a video of `duration` seconds yields."""
        return (duration * self.fps - self.window) / self.stride + 1

    def resized(self, rows: int, new_rows: int) -> Timeline:
        """The timeline of the same video once its `rows` are resampled to `new_rows`."""
        stride = self.frames(rows) / new_rows
        return Timeline(stride, stride, self.fps)

    def pooled(self, rows: int) -> Timeline:
        """The timeline once every `rows` rows have become one."""
        return Timeline(self.stride * rows, self.frames(rows), self.fps)

    def unpooled(self, rows: int) -> Timeline:
        stride = self.stride / rows
        return Timeline(stride, self.window - (rows - 1) * stride, self.fps)
