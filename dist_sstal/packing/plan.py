"""Pairing annotations with feature files: which videos to pack, and in which role."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry, classes_of
from dist_sstal.formats.features import FeatureSource
from dist_sstal.formats.id_lists import bare_id, match_ids
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.manifest import Role

_NO_ENTRY = Entry(from_rows([]))


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    role: Role
    source: FeatureSource
    entry: Entry


@dataclass(frozen=True)
class Plan:
    items: list[Item]  # the videos with feature files, grouped by role
    annotated: dict[str, tuple[Role, Entry]]  # by id, those whose features are only packed too
    counts: Counter[str]  # what the user should hear about


def plan(
    entries: dict[str, Entry],
    train: dict[str, Entry],
    evaluation: dict[str, Entry],
    features: dict[str, FeatureSource],
    unlabeled: dict[str, FeatureSource],
    skip_missing: bool,
    packed: Sequence[str] = (),
) -> Plan:
    """Pair the chosen ones among all `entries` with their features, or with `packed` ids."""
    paired = match_ids(entries, features)
    unpaired = sorted(features.keys() - paired.values())
    missing = sorted({*train, *evaluation} - paired.keys() - match_ids(entries, packed).keys())
    if missing and not skip_missing:
        spare = f" Features without an entry: {some_of(unpaired)}." if unpaired else ""
        raise UserError(
            f"{len(missing):,} annotated videos have no features: {', '.join(missing)}.{spare} "
            "Add or rename the files, or pass --skip_missing."
        )
    if not packed and not classes_of({video: train[video] for video in train if video in paired}):
        raise UserError("No training video has both features and an action. Check the ids.")
    if shared := sorted({*map(bare_id, train)} & {*map(bare_id, evaluation)}):
        raise UserError(f"{some_of(shared)}: in both training and evaluation data. Keep one.")

    def items(role: Role, chosen: dict[str, Entry]) -> list[Item]:
        return [
            Item(v, role, features[paired[v]], chosen[v]) for v in sorted(chosen & paired.keys())
        ]

    with_entry = {*map(bare_id, entries)} if unlabeled else set()
    pool = [
        Item(video, Role.UNLABELED, source, _NO_ENTRY)
        for video, source in unlabeled.items()
        if bare_id(video) not in with_entry
    ]
    roles = {Role.LABELED: train, Role.EVALUATION: evaluation}
    counts = {
        "missing": len(missing),
        "other subsets": len(entries) - len(train) - len(evaluation),
        "no entry": len(unpaired - unlabeled.keys() - match_ids(unpaired, packed).keys()),
    }
    return Plan(
        [*items(Role.LABELED, train), *pool, *items(Role.EVALUATION, evaluation)],
        {video: (role, entry) for role, own in roles.items() for video, entry in own.items()},
        Counter(counts),
    )
