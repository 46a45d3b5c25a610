"""What every form of annotations is read into."""

from dataclasses import dataclass

from dist_sstal.segments import Actions


@dataclass(frozen=True, slots=True)
class Entry:
    """One annotated video. Without actions, it is all background."""

    actions: Actions
    subset: str | None = None
    fps: float | None = None
    duration: float | None = None
