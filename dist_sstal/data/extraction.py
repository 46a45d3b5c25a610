"""How features were extracted, and whether that agrees with the annotations."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dist_sstal.data.annotations import Entry
from dist_sstal.data.features import FeatureSource
from dist_sstal.errors import UserError
from dist_sstal.timeline import Timeline

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extraction:
    stride: float
    window: float
    fps: float | None = None  # for videos that state none
    stretch: bool = False  # the rows span each stated duration, however many they are

    def knows_fps(self, entry: Entry) -> bool:
        return bool(entry.fps or self.fps or (self.stretch and entry.duration))

    def timeline(self, entry: Entry, rows: int) -> Timeline:
        fps = entry.fps or self.fps
        if self.stretch and entry.duration:
            fps = Timeline(self.stride, self.window, 1).frames(rows) / entry.duration
        assert fps is not None
        return Timeline(self.stride, self.window, fps)

    def fits(self, entry: Entry, rows: int) -> bool:
        """Whether `rows` suit the video's duration or, without one, reach all its actions."""
        timeline = self.timeline(entry, rows)
        if entry.duration is None:
            return bool((entry.actions.segments[:, 0] < timeline.duration(rows)).all())
        # Extractors pad or drop the last windows, and 29.97 frames a second get written as 30.
        slack = 3 + self.window / self.stride + 0.002 * rows
        return abs(rows - timeline.rows(entry.duration)) <= slack

    def check(self, source: FeatureSource, entry: Entry, rows: int) -> None:
        if entry.duration is None or self.fits(entry, rows):
            return
        timeline = self.timeline(entry, rows)
        frames = entry.duration * timeline.fps
        if self.window == self.stride or rows == 1 or frames <= self.window:
            stride = frames / rows
        else:
            stride = (frames - self.window) / (rows - 1)
        whole = max(round(stride), 1)
        if Extraction(whole, self.window, timeline.fps).fits(entry, rows):
            stride = whole
        raise UserError(
            f"{source} has {rows:,} rows, but {entry.duration:g} s at {timeline.fps:g} fps with "
            f"stride {self.stride:g} and window {self.window:g} give "
            f"{timeline.rows(entry.duration):,.0f}. --stride {stride:.4g} would fit. If the "
            "features were resized or taken at another frame rate, pass --stretch."
        )

    def layout(
        self, sample: Sequence[tuple[FeatureSource, Entry]], channels: int | None
    ) -> tuple[int, bool]:
        """The number of channels, and whether most files store them first.

        It is the size that most files have, with another axis that makes sense as time.
        """
        shapes = [source.read().shape for source, _ in sample]
        if channels is None:
            votes: Counter[int] = Counter()
            for (first, last), (_, entry) in zip(shapes, sample, strict=True):
                for width, rows in {last: first, first: last}.items():
                    votes[width] += 1 + self.fits(entry, rows)
            last_axes = Counter(last for _, last in shapes)
            channels = max(votes, key=lambda width: (votes[width], last_axes[width]))
            if len({*shapes}) == 1 and (self.stretch or not any(e.duration for _, e in sample)):
                _log.warning(
                    f"Shape {list(shapes[0])} is read as {channels} channels; "
                    "if that is the time axis, pass --channels."
                )
        return channels, sum((a == channels) - (b == channels) for a, b in shapes) > 0
