"""Joining annotations with feature files into packed data."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from tqdm import tqdm

from dist_sstal.data.annotations import Entry, classes_of
from dist_sstal.data.extraction import Extraction
from dist_sstal.data.features import FeatureSource, is_finite
from dist_sstal.data.id_lists import bare_id, match_ids
from dist_sstal.data.instances import distinct, from_rows
from dist_sstal.data.packed import Role
from dist_sstal.data.shards import Video, write_packed
from dist_sstal.errors import UserError, some_of

_LAYOUT_SAMPLE = 16  # files
_ROUNDING = 1e-4  # seconds
_NO_ENTRY = Entry(from_rows([]))
_ROLES = {Role.LABELED: "labelled", Role.UNLABELED: "unlabelled", Role.EVALUATION: "evaluation"}
_REMARKS = {
    "past the end": "{:,} instances run past their video's end; training clips them.",
    "dropped": "{:,} instances are repeated, reversed or of zero length, and count for nothing.",
    "other subsets": "{:,} videos of other subsets are left out.",
    "missing": "{:,} annotated videos have no features and are left out, of the score too.",
    "no entry": "{:,} feature files have no annotation entry and are left out; see --unlabeled.",
    "too large": "{:,} videos have values beyond float16, and stay float32.",
}


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    role: Role
    source: FeatureSource
    entry: Entry


@dataclass
class Plan:
    """The videos to pack, grouped by role, and counts of what the user should hear about."""

    items: list[Item] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def plan(
    entries: dict[str, Entry],
    train: dict[str, Entry],
    evaluation: dict[str, Entry],
    features: dict[str, FeatureSource],
    unlabeled: dict[str, FeatureSource],
    skip_missing: bool,
) -> Plan:
    """Pair the chosen ones among all `entries` with their features."""
    paired = match_ids(entries, features)
    unpaired = sorted(features.keys() - paired.values())
    missing = sorted({*train, *evaluation} - paired.keys())
    if missing and not skip_missing:
        spare = f" Features without an entry: {some_of(unpaired)}." if unpaired else ""
        raise UserError(
            f"{len(missing):,} annotated videos have no features: {', '.join(missing)}.{spare} "
            "Add or rename the files, or pass --skip_missing."
        )
    if not classes_of({video: train[video] for video in train if video in paired}):
        raise UserError("No training video has both features and an action. Check the ids.")
    if shared := sorted({*map(bare_id, train)} & {*map(bare_id, evaluation)}):
        raise UserError(f"{some_of(shared)}: in both training and evaluation data. Keep one.")

    def items(role: Role, chosen: dict[str, Entry]) -> list[Item]:
        return [
            Item(v, role, features[paired[v]], chosen[v]) for v in sorted(chosen & paired.keys())
        ]

    annotated = {*map(bare_id, entries)}
    pool = [
        Item(video, Role.UNLABELED, source, _NO_ENTRY)
        for video, source in unlabeled.items()
        if bare_id(video) not in annotated
    ]
    counts = {
        "missing": len(missing),
        "other subsets": len(entries) - len(train) - len(evaluation),
        "no entry": len(unpaired - unlabeled.keys()),
    }
    return Plan(
        [*items(Role.LABELED, train), *pool, *items(Role.EVALUATION, evaluation)], Counter(counts)
    )


def write(
    plan: Plan, out: Path, extraction: Extraction, channels: int | None, float16: bool
) -> str:
    """Pack the videos, one in memory at a time, and return a summary for people."""
    if unknown := [item.id for item in plan.items if not extraction.knows_fps(item.entry)]:
        raise UserError(f"No frame rate is stated for {some_of(unknown)}. Give it with --fps.")
    sample = plan.items[:: max(1, len(plan.items) // _LAYOUT_SAMPLE)]
    channels, channels_first = extraction.layout([(i.source, i.entry) for i in sample], channels)
    tally = _Tally(plan.counts)

    def videos() -> Iterator[Video]:
        for item in tqdm(plan.items, "Packing", unit=" videos", disable=None, leave=False):
            values = item.source.read(channels, channels_first=channels_first)
            extraction.check(item.source, item.entry, len(values))
            if float16:
                values = _halved(values)
                tally.counts["too large"] += values.dtype != np.float16
            timeline = extraction.timeline(item.entry, len(values))
            duration = item.entry.duration or timeline.duration(len(values))
            video = Video(item.id, item.role, values, timeline.fps, duration, item.entry.actions)
            tally.add(video)
            yield video
        tally.check()

    write_packed(out, videos(), stride=extraction.stride, window=extraction.window)
    heading = (
        f"Packed {out}: {channels:,} channels, {len(tally.classes):,} classes, "
        f"stride {extraction.stride:g}, window {extraction.window:g}"
    )
    return "\n".join([heading, *tally.lines()])


def _halved(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        half = values.astype("<f2", copy=False)
    return half if is_finite(half) else values


class _Tally:
    def __init__(self, counts: Counter[str]) -> None:
        self.counts = counts.copy()
        self.videos: Counter[Role] = Counter()
        self.instances: Counter[Role] = Counter()
        self.seconds = dict.fromkeys(Role, 0.0)
        self.classes: set[str] = set()
        self.example = ""

    def add(self, video: Video) -> None:
        starts, ends = video.actions.segments.T
        self.videos[video.role] += 1
        self.instances[video.role] += len(video.actions)
        self.seconds[video.role] += video.duration
        self.classes.update(video.actions.labels)
        self.counts["dropped"] += len(video.actions) - len(distinct(video.actions))
        self.counts["past the end"] += int((ends > video.duration + _ROUNDING).sum())
        if outside := int((starts >= video.duration).sum()):
            self.counts["outside"] += outside
            self.example = f"{video.id} lasts {video.duration:g} s, one is at {starts.max():g} s"

    def check(self) -> None:
        """Published files have a few actions outside their videos; many mean a wrong time base."""
        outside, total = self.counts["outside"], self.instances.total()
        if outside > max(2, total / 10) or outside > total / 2:
            raise UserError(
                f"{outside:,} of {total:,} instances start after their video ends: {self.example}. "
                "Check --stride and --fps, and that times are seconds, not frames or milliseconds."
            )

    def lines(self) -> Iterator[str]:
        for role, name in _ROLES.items():
            yield (
                f"  {name:<10} {self.videos[role]:>7,} videos"
                f" {self.seconds[role] / 3600:9.2f} hours {self.instances[role]:>9,} instances"
            )
        yield from (text.format(self.counts[k]) for k, text in _REMARKS.items() if self.counts[k])
        if not self.videos[Role.EVALUATION]:
            yield "There is no evaluation subset, so training will give no score; see --holdout."
