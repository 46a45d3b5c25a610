"""Summaries, detections and suggestions as text for people."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dist_sstal.api.model import Action
    from dist_sstal.tools.suggest import Stretch, Suggestion


def text(result: object) -> None:
    if result is not None:
        print(result)


def detections(
    found: Mapping[str, Sequence[Action]],
    *,
    out: object = None,
    totals: object = None,
    all: bool = False,
) -> None:
    if (out or totals) and (len(found) != 1 or all):
        return
    for video, actions in found.items():
        lines = [f"{a.start:9.2f} s to {a.end:9.2f} s  {a.score:.2f}  {a.label}" for a in actions]
        print(video, *(lines or ["  no action found"]), sep="\n")


def suggestions(chosen: Sequence[Suggestion | Stretch]) -> None:
    from dist_sstal.tools.suggest import Stretch

    for one in chosen:
        about = f"{one.start:.3f}\t{one.end:.3f}" if isinstance(one, Stretch) else one.reason
        print(f"{one.id}\t{about}")
