"""How features were extracted, and whether that agrees with the annotations."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.extractor_record import Extractor, read_extractor
from dist_sstal.formats.features import FeatureSource
from dist_sstal.store.reader import PackedData
from dist_sstal.timeline import Timeline

_UNKNOWN = "an unrecorded extractor"
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Extraction:
    stride: float
    window: float
    fps: float | None = None  # for videos that state none
    stretch: bool = False  # the rows span each stated duration, however many they are
    extractor: Extractor | None = None  # its clock counts, and not each video's frame rate

    @classmethod
    def of(
        cls,
        sources: Sequence[Path],
        old: PackedData | None,
        stride: float | None,
        window: float | None,
        fps: float | None,
        stretch: bool,
    ) -> Extraction:
        """What the flags say, unless the feature `sources` or the data being updated record it."""
        records: dict[object, Extractor | None] = (
            {old.folder: old.manifest.extractor} if old else {}
        )
        records |= {source: read_extractor(source) for source in sources}
        (origin, extractor), *others = records.items()
        for source, other in others:
            if not (extractor.same_features(other) if extractor and other else extractor is other):
                raise UserError(
                    f"{source} comes from {other or _UNKNOWN}, but {origin} from "
                    f"{extractor or _UNKNOWN}. Extract all videos in the same way."
                )
        recorded = old.manifest if old else extractor
        if recorded is None:
            return cls(stride or 1, window or stride or 1, fps, stretch)
        for name, given in {"stride": stride, "window": window}.items():
            if given not in (None, value := getattr(recorded, name)):
                raise UserError(f"--{name} {given:g}: {origin} has {name} {value:g}. Leave it out.")
        if extractor and stretch:
            raise UserError(f"--stretch: {origin} was extracted on a fixed clock. Leave it out.")
        return cls(recorded.stride, recorded.window, fps, stretch, extractor)

    def knows_fps(self, entry: Entry) -> bool:
        return bool(self.extractor or entry.fps or self.fps or (self.stretch and entry.duration))

    def timeline(self, entry: Entry, rows: int) -> Timeline:
        fps = self.extractor.fps if self.extractor else entry.fps or self.fps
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

    def clock(self, source: object, entry: Entry, rows: int) -> tuple[float, float]:
        """The frame rate and duration of a video of `rows` rows, if its entry agrees."""
        timeline = self.timeline(entry, rows)
        if entry.duration is None or self.fits(entry, rows):
            return timeline.fps, entry.duration or timeline.duration(rows)
        if self.extractor:
            raise UserError(
                f"{source} covers {timeline.duration(rows):g} s, but its annotations state "
                f"{entry.duration:g} s. Mend that duration, or extract the right video."
            )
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
