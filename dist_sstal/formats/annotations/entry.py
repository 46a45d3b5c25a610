"""What every form of annotations is read into."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.instances import joined
from dist_sstal.segments import Actions

NO_LABEL = ""  # the label of a span that was drawn but never named
type Instance = tuple[str, float, float]  # label, start, end


class RateInDoubt(NamedTuple):
    """Frames were read at the video's rate, but their tool may have counted at its own."""

    used: float
    default: float
    what: str  # the tool's setting, for a message


@dataclass(frozen=True, slots=True)
class Entry:
    """One annotated video. Without actions, it is all background."""

    actions: Actions
    subset: str | None = None
    fps: float | None = None
    duration: float | None = None
    # [n, 2] in seconds: spans that are neither an action nor background
    ignored: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    # [n, 2] in seconds, ascending and apart: where labelling is complete. None means everywhere.
    # Every action reaches into one of them, and may reach past its edge.
    stretches: np.ndarray | None = None
    # What else the video may be called, such as its full path or the name of its label file.
    other_ids: tuple[str, ...] = ()
    doubt: RateInDoubt | None = None


def merged(parts: Sequence[Entry], where: str) -> Entry:
    """The entries of one video as one, while their stretches are still among the actions."""
    if len(parts) == 1:
        return parts[0]
    facts = {}
    for fact in ("subset", "fps", "duration"):
        stated = {getattr(part, fact) for part in parts} - {None}
        if len({str(value).casefold() for value in stated}) > 1:
            both = " and ".join(sorted(map(str, stated)))
            raise UserError(f"{where} is listed more than once, with {fact} {both}. Give it one.")
        facts[fact] = min(stated, default=None)
    ignored = np.concatenate([part.ignored for part in parts])
    other_ids = tuple(dict.fromkeys(name for part in parts for name in part.other_ids))
    actions = joined([part.actions for part in parts])
    doubt = next((part.doubt for part in parts if part.doubt), None)
    return Entry(actions, ignored=ignored, other_ids=other_ids, doubt=doubt, **facts)
