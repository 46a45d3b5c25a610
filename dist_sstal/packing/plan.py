"""Pairing annotations with features: which videos to pack, and in which role."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry, classes_of
from dist_sstal.formats.features import Source
from dist_sstal.formats.id_lists import match_ids, named_in
from dist_sstal.formats.instances import from_rows
from dist_sstal.packing.users_shards import Member
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData

NO_ENTRY = Entry(from_rows([]))


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    role: Role
    source: Source
    entry: Entry


@dataclass(frozen=True)
class Plan:
    items: list[Item]  # the videos with features: files by role, then users' shards in order
    annotated: dict[str, tuple[Role, Entry]]  # by id, those whose features are only packed too
    withheld: list[str]  # annotated but left out, and so never to join the unlabelled videos
    counts: Counter[str]  # what the user should hear about


def plan(
    entries: dict[str, Entry],
    train: dict[str, Entry],
    evaluation: dict[str, Entry],
    features: Mapping[str, Source],
    unlabeled: Mapping[str, Source],
    skip_missing: bool,
    old: PackedData | None = None,
) -> Plan:
    """Pair the chosen ones among all `entries` with their features, or with `old` videos."""
    packed, before = (old.ids, old.withheld) if old else ([], [])
    paired = match_ids(entries, features)
    unpaired = sorted(features.keys() - paired.values())
    present = paired.keys() | match_ids(entries, packed).keys()
    missing = sorted({*train, *evaluation} - present)
    if missing and not skip_missing:
        spare = f" Features without an entry: {some_of(unpaired)}." if unpaired else ""
        raise UserError(
            f"{len(missing):,} annotated videos have no features: {', '.join(missing)}.{spare} "
            "Add or rename the files, or pass --skip_missing."
        )
    if not old and not classes_of({video: train[video] for video in train if video in paired}):
        raise UserError("No training video has both features and an action. Check the ids.")
    if shared := sorted(match_ids(train, evaluation)):
        raise UserError(f"{some_of(shared)}: in both training and evaluation data. Keep one.")

    def items(role: Role, chosen: dict[str, Entry]) -> list[Item]:
        return [
            Item(v, role, features[paired[v]], chosen[v]) for v in sorted(chosen & paired.keys())
        ]

    others = entries.keys() - train.keys() - evaluation.keys()
    used = present - others
    withheld = {*others, *(evaluation.keys() - present), *before}
    withheld -= match_ids(before, used).keys()
    with_entry = named_in(unlabeled, entries) if unlabeled else set()
    barred = named_in(unlabeled.keys() - with_entry, before) if before else set()
    pool = [
        Item(video, Role.UNLABELED, source, NO_ENTRY)
        for video, source in unlabeled.items()
        if video not in with_entry and video not in barred
    ]
    roles = {Role.LABELED: train, Role.EVALUATION: evaluation}
    counts = {
        "missing": len(missing),
        "other subsets": len(others) + len(barred),
        "no entry": len(unpaired - unlabeled.keys() - match_ids(unpaired, packed).keys()),
        "unknown subsets": len(pool) if old and not old.manifest.lists_withheld else 0,
    }
    chosen = [*items(Role.LABELED, train), *pool, *items(Role.EVALUATION, evaluation)]
    return Plan(
        sorted(chosen, key=_place_in_shards),
        {video: (role, entry) for role, own in roles.items() for video, entry in own.items()},
        sorted(withheld),
        Counter(counts),
    )


def _place_in_shards(item: Item) -> tuple[str, int]:
    if isinstance(member := item.source, Member):
        return str(member.shard.place), member.span.start
    return "", 0
