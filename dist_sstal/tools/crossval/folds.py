"""Dealing the labelled videos into folds, and showing each run the data without one of them."""

import copy
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import xxhash

from dist_sstal.cluster.collectives import say
from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.id_lists import match_ids
from dist_sstal.formats.selections import read_groups
from dist_sstal.formats.stretches import touching
from dist_sstal.segments import length
from dist_sstal.store.manifest import Kind, Role, Spans
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import Split

USUAL_FOLDS = 5


class Folds:
    def __init__(
        self, data: PackedData, split: Split, groups: Path | None, count: int | None, seed: int
    ) -> None:
        self.data, self.labeled = _with_only(data, split), split.videos
        named = _named_groups(self.data, groups) if groups else np.arange(len(data.ids))
        # A copy of a video under another id would leak it just as well.
        self.groups = _linked(named, np.unique_inverse(data.index.checksum).inverse_indices)
        available = len(np.unique(self.groups[self.labeled]))
        if available < (count or 2):
            kind = "groups with labels" if groups else "different labelled videos"
            fix = f"Give --folds {available} or fewer" if available > 1 else "Label one more"
            raise UserError(f"{count or 2} folds need as many {kind}, not {available}. {fix}.")
        self.videos = self._dealt(count or min(USUAL_FOLDS, available), seed)

    @property
    def ids(self) -> list[list[str]]:
        return [[self.data.ids[video] for video in own] for own in self.videos]

    def holding_out(self, fold: int) -> PackedData:
        """The same features, with the fold as the evaluation subset and its groups in no pool."""
        view, roles = copy.copy(self.data), self.data.index.role.copy()
        related = np.isin(self.groups, self.groups[self.videos[fold]])
        roles[related | (roles == Role.EVALUATION)] = Role.LEFT_OUT
        roles[self.videos[fold]] = Role.EVALUATION
        view.index = replace(view.index, role=roles)
        content = [view.fingerprint.encode(), roles.tobytes(), view.spans.segments.tobytes()]
        view.fingerprint = xxhash.xxh3_64_hexdigest(b"".join(content))
        return view

    def _dealt(self, count: int, seed: int) -> list[np.ndarray]:
        """Largest first, each group joins the fold that so far has least of what it brings."""
        data, amounts = self.data, defaultdict[int, Counter](Counter)
        for video in np.random.default_rng(seed).permutation(self.labeled).tolist():
            own, stretches = amounts[self.groups[video]], data.stretches(video)
            own.update(touching(data.actions(video), stretches).labels)
            seconds = data.index.duration[video] if stretches is None else length(stretches).sum()
            own[None] += seconds  # labelled time is balanced like a class
        whole = Counter[str | None]()
        for own in amounts.values():
            whole.update(own)
        held = {name: np.zeros(count) for name in whole}
        fold_of = np.zeros(len(self.groups), int)
        for group in sorted(amounts, key=lambda group: -amounts[group][None]):
            shares = {name: amount / whole[name] for name, amount in amounts[group].items()}
            fold_of[group] = np.argmin(sum(held[name] * share for name, share in shares.items()))
            for name, share in shares.items():
                held[name][fold_of[group]] += share
        return [self.labeled[fold_of[self.groups[self.labeled]] == n] for n in range(count)]


def _with_only(data: PackedData, split: Split) -> PackedData:
    """The data as if nothing but `split` had been labelled among its training videos."""
    view, roles, spans = copy.copy(data), data.index.role.copy(), data.spans
    roles[roles == Role.LABELED] = Role.UNLABELED
    roles[split.videos] = Role.LABELED
    view.index = replace(data.index, role=roles)
    rows = [(v, Kind.STRETCH, a, b) for v, own in split.stretches.items() for a, b in own]
    for row in np.flatnonzero(spans.kind == Kind.IGNORED):
        start, end = spans.segments[row]
        rows.append((spans.video[row], Kind.IGNORED, start, end))
    view.spans = Spans.of(sorted(rows))
    return view


def _named_groups(data: PackedData, path: Path) -> np.ndarray:
    """A number for each video's group. One that the file does not list is alone in its own."""
    groups = read_groups(path)
    matched, number = match_ids(groups, data.ids), {name: v for v, name in enumerate(data.ids)}
    numbers, listed = np.arange(len(data.ids)), np.zeros(len(data.ids), bool)
    first: dict[str, int] = {}
    for theirs, ours in matched.items():
        numbers[number[ours]] = first.setdefault(groups[theirs], number[ours])
        listed[number[ours]] = True
    labeled, unlabeled = (
        [data.ids[video] for video in data.videos(role) if not listed[video]]
        for role in (Role.LABELED, Role.UNLABELED)
    )
    unknown = [name for name in groups if name not in matched]
    if labeled or (unlabeled and unknown):  # a misspelt id would let its video into every pool
        strangers = f" Its {some_of(unknown)} are not in {data.folder}." if unknown else ""
        raise UserError(
            f"{path} gives no group to {some_of(labeled or unlabeled)}.{strangers} "
            "Give each video a row, under its id."
        )
    if unlabeled:
        say(f"{path} does not list {some_of(unlabeled)}, so every run trains on them unlabelled.")
    return numbers


def _linked(*keys: np.ndarray) -> np.ndarray:
    """For each video, the first that it is tied to by a chain of equal keys."""
    first = np.arange(len(keys[0]))
    while True:
        before = first
        for key in keys:
            lowest = np.full(len(first), len(first))
            np.minimum.at(lowest, key, first)
            first = lowest[key]
        if np.array_equal(first, before):
            return first
