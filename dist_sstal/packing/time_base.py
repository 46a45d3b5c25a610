"""How features were extracted, and whether that agrees with the annotations."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.extractor_record import Extractor, read_extractor
from dist_sstal.formats.features import FeatureSource, Source
from dist_sstal.store.reader import PackedData
from dist_sstal.timeline import Timeline

_UNKNOWN = "an unrecorded extractor"


@dataclass(frozen=True)
class Extraction:
    stride: float
    window: float
    fps: float | None = None  # for videos that state none
    stretch: bool = False  # the rows span each stated duration, however many they are
    extractor: Extractor | None = None  # its clock counts, and not each video's frame rate
    rate: float | None = None  # rows a second by a table's clock, which counts likewise
    stride_is_known: bool = True  # not merely taken to be 1

    @classmethod
    def of(
        cls,
        records: Mapping[object, Extractor | None],
        old: PackedData | None,
        stride: float | None,
        window: float | None,
        fps: float | None,
        stretch: bool,
    ) -> Extraction:
        """What the flags say, unless the features' `records` or the data being updated do."""
        records = {**({old.folder: old.manifest.extractor} if old else {}), **records}
        (origin, extractor), *others = records.items()
        for source, other in others:
            if not (extractor.same_features(other) if extractor and other else extractor is other):
                raise UserError(
                    f"{source} comes from {other or _UNKNOWN}, but {origin} from "
                    f"{extractor or _UNKNOWN}. Extract all videos in the same way."
                )
        if old:
            stored = Timeline(old.manifest.stride, old.manifest.window, 1)
            recorded = stored.unpooled(old.manifest.layout.pool)
        elif extractor:
            recorded = extractor.timeline
        else:
            return cls(
                stride or 1, window or stride or 1, fps, stretch, stride_is_known=bool(stride)
            )
        for name, given in {"stride": stride, "window": window}.items():
            if given not in (None, value := getattr(recorded, name)):
                raise UserError(f"--{name} {given:g}: {origin} has {name} {value:g}. Leave it out.")
        if extractor and stretch:
            raise UserError(f"--stretch: {origin} was extracted on a fixed clock. Leave it out.")
        return cls(recorded.stride, recorded.window, fps, stretch, extractor)

    @property
    def grid(self) -> Timeline:
        return Timeline(self.stride, self.window, 1)

    def of_packed(self, data: PackedData, video: int) -> Extraction:
        """For the stored rows of a video, which keeps its frame rate unless an entry states one."""
        stored = data.timeline(video)
        rate = stored.fps / stored.stride if data.manifest.layout.rate else None
        return replace(self, stride=stored.stride, window=stored.window, fps=stored.fps, rate=rate)

    def stated_rate(self, entry: Entry) -> float | None:
        """Rows a second, as the flags and the entry have it."""
        fps = self._fps(entry)
        return fps and fps / self.stride

    def check_rates(self, entries: Mapping[str, Entry]) -> None:
        unknown = [
            v for v, e in entries.items() if not (self._fps(e) or (self.stretch and e.duration))
        ]
        if unknown:
            raise UserError(f"No frame rate is stated for {some_of(unknown)}. Give it with --fps.")

    def _fps(self, entry: Entry) -> float | None:
        if self.rate:
            return self.rate * self.stride
        return self.extractor.fps if self.extractor else entry.fps or self.fps

    def timeline(self, entry: Entry, rows: int) -> Timeline:
        fps = self._fps(entry)
        if self.stretch and entry.duration:
            fps = self.grid.frames(rows) / entry.duration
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
        if self.extractor or self.rate:
            raise UserError(
                f"{source} covers {timeline.duration(rows):g} s, but its annotations state "
                f"{entry.duration:g} s. Mend that duration, or give the right recording."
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


def extractor_records(
    root: Path | None, sources: Iterable[Source]
) -> dict[object, Extractor | None]:
    """What made the features under `root`: the record nearest above each of their folders."""
    folders = {own.path.parent for own in sources if isinstance(own, FeatureSource)}
    if root is None or not folders:
        return {"A shard or array": None}
    records: dict[object, Extractor | None] = {}
    top = root if root.is_dir() else root.parent
    for folder in sorted(folders):
        above = [own for own in (folder, *folder.parents) if own.is_relative_to(top)]
        records[folder] = next(filter(None, map(read_extractor, above)), None)
    return records
