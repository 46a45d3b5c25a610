"""Which annotated videos train and which evaluate. An unclear choice is never guessed."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.formats.id_lists import match_ids, read_ids

Entries = dict[str, Entry]


def hold_out(
    entries: Entries, holdout: float | Path, settled: Mapping[str, bool] | None = None
) -> Entries:
    """Make the subsets `train` and `test`; the latter is a share, or the ids in a file.

    `settled` says of the videos that are packed with labels whether they evaluate. They stay so.
    """
    settled = settled or {}
    packed_as = match_ids(entries, settled)
    if any(entry.subset for entry in entries.values()):
        raise UserError("--holdout is for annotations without subsets; these have them. Drop it.")
    if isinstance(holdout, Path):
        listed = read_ids(holdout)
        pairs = match_ids(listed, entries)
        if unknown := [video for video in listed if video not in pairs]:
            raise UserError(f"{holdout} lists videos without annotations: {some_of(unknown)}.")
        held = set(pairs.values())
    else:
        # Ordered by a hash, so that the choice hardly changes as videos are added.
        free = entries.keys() - packed_as.keys()
        order = sorted(free, key=lambda video: hashlib.sha256(ascii(video).encode()).digest())
        wanted = max(1, round(holdout * (len(free) + len(settled)))) - sum(settled.values())
        held = {*order[: max(0, wanted)], *(v for v in packed_as if settled[packed_as[v]])}
    if len(held) == len(entries) and not settled:
        raise UserError(f"--holdout {holdout} leaves no video for training. Hold out fewer.")
    return {v: replace(e, subset="test" if v in held else "train") for v, e in entries.items()}


def for_training(
    entries: Entries, train_subset: str | None, eval_subset: str | None, drawn: bool = False
) -> tuple[Entries, Entries]:
    """The training videos and the evaluation videos, of which there may be none.

    Subsets that `hold_out` has `drawn` for an update may be empty or have no action.
    """
    if drawn:
        tested = {video: entry for video, entry in entries.items() if entry.subset == "test"}
        return {video: entries[video] for video in entries if video not in tested}, tested
    subsets = _Subsets(entries)
    if not subsets.videos and not train_subset and not eval_subset:
        return entries, {}
    train = subsets.named(train_subset, "--train_subset")
    held = subsets.named(eval_subset, "--eval_subset")
    if train and train == held:
        raise UserError(f"Subset {train_subset} cannot both train and evaluate. Name two subsets.")
    others = [name for name in subsets.labeled if name != held]
    train = train or subsets.only(
        _called_train(others) or (others if held else []), "--train_subset and --eval_subset"
    )
    if not held and (others := [name for name in subsets.labeled if name != train]):
        held = subsets.only(others, "--eval_subset")
    return subsets.videos[train], subsets.videos[held] if held else {}


def for_scoring(entries: Entries, subset: str | None) -> Entries:
    subsets = _Subsets(entries)
    if not subsets.videos and not subset:
        return entries
    others = [name for name in subsets.labeled if name not in _called_train(subsets.labeled)]
    name = subsets.named(subset, "--subset") or subsets.only(others or subsets.labeled, "--subset")
    return subsets.videos[name]


def _called_train(names: list[str]) -> list[str]:
    return [name for name in names if name in ("train", "training")]


class _Subsets:
    """The videos of each subset, under its name in lower case."""

    def __init__(self, entries: Mapping[str, Entry]) -> None:
        self.videos: dict[str, Entries] = {}
        self.spelling: dict[str, str] = {}
        for video, entry in entries.items():
            if entry.subset:
                self.videos.setdefault(entry.subset.casefold(), {})[video] = entry
                self.spelling[entry.subset.casefold()] = entry.subset
        if self.videos and (loose := [video for video in entries if not entries[video].subset]):
            raise UserError(f"Only some videos have a subset. Give one to {some_of(loose)}.")
        self.labeled = [
            name for name, own in self.videos.items() if any(e.actions for e in own.values())
        ]

    def named(self, name: str | None, flag: str) -> str | None:
        if name and name.casefold() not in self.labeled:
            raise UserError(f"{flag} {name} names no subset with actions. {self._listing()}")
        return name and name.casefold()

    def only(self, candidates: list[str], flags: str) -> str:
        if len(candidates) != 1:
            raise UserError(f"{self._listing()} Choose with {flags}.")
        return candidates[0]

    def _listing(self) -> str:
        if not self.videos:
            return "The annotations have no subsets: leave the flag out, or use --holdout."
        sizes = [
            f"{self.spelling[name]} ({len(own):,} videos"
            + (")" if name in self.labeled else ", no actions)")
            for name, own in sorted(self.videos.items())
        ]
        return f"The subsets are {some_of(sizes, 20)}."
