"""What the user said about how to read annotations, and the rules that several forms share."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.stretches import is_mark
from dist_sstal.formats.text import MAX_SECONDS

TABLE_TO_MAKE = (
    "Make a table with a row for each action, in seconds: the header video,start,end,label "
    "and rows such as clip1,2.5,8,walk."
)


@dataclass(frozen=True)
class Reading:
    root: Path  # the file or folder that was given
    columns: Mapping[str, str] = field(default_factory=dict)
    fps: float | None = None
    label_fps: float | None = None
    unit: str | None = None
    background: Collection[str] | None = None
    tiers: Collection[str] = ()
    for_training: bool = False  # and not only for a score, which may compare two models
    # Gathered over all files, to be said once.
    tiers_found: set[str] = field(default_factory=set)
    notes: dict[str, list[str]] = field(default_factory=dict)

    def frame_rate(self, source: object, which: str = "their frames per second") -> float:
        if rate := self.label_fps or self.fps:
            return rate
        raise UserError(f"{source} counts frames. Give --fps, as {which}.")

    def relative(self, file: Path) -> PurePosixPath:
        return PurePosixPath(file.name if file == self.root else file.relative_to(self.root))

    def note(self, sentence: str, about: object) -> None:
        """Add to the things that `sentence` will be said of. It has {} in their place."""
        self.notes.setdefault(sentence, []).append(str(about))

    def chosen[Labeled: tuple[Any, ...]](
        self, source: object, tiers: Mapping[str, list[Labeled]], kind: str
    ) -> list[Labeled]:
        """The rows of the tiers that hold actions, and the marks of stretches on any tier.

        Each row begins with its label.
        """
        self.tiers_found.update(tiers)
        used = [name for name, own in tiers.items() if not all(is_mark(row[0]) for row in own)]
        listed = some_of([f"{name} ({len(tiers[name]):,} spans)" for name in used], 20)
        if self.tiers and not tiers.keys() & {*self.tiers}:
            raise UserError(f"{source} has none of --tiers. Its {kind} are {listed or 'empty'}.")
        if not self.tiers and len(used) > 1:
            raise UserError(
                f"{source} has the {kind} {listed}. Name those that hold the actions, "
                f"as in --tiers {used[0]!r}."
            )
        wanted = self.tiers or used
        return [
            row for name, own in tiers.items() for row in own if name in wanted or is_mark(row[0])
        ]


def within_limit(seconds: float, source: object) -> float:
    if not abs(seconds) <= MAX_SECONDS:
        raise UserError(f"{source} has the time {seconds:g}. Give seconds from the video's start.")
    return seconds
