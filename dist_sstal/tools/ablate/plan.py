"""Which runs the tables need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError, did_you_mean

SHARES = (0.1, 0.2, 0.4, 0.6)
THRESHOLDS = (0.2, 0.3, 0.5)
_CNN = {"model.backbone": "cnn"}
_NO_NF, _NO_NL = {"npl.filter": "top_k"}, {"npl.consistency": 0}


@dataclass(frozen=True)
class Table:
    title: str
    rows: dict[str, Settings]


TABLES = {
    "vba": Table(
        "Video background augmentation",
        {"Without VBA": {"augment.vba": 0}, "With VBA": {"augment.vba": 0.5}},
    ),
    "parts": Table(
        "The parts of NPL, on the CNN backbone",
        {
            "Supervised": _CNN | {"method": "supervised"},
            "Pseudo labels, top K by score": _CNN | _NO_NL | _NO_NF | {"npl.rank": False},
            "+ NR": _CNN | _NO_NL | _NO_NF,
            "+ NR + NF": _CNN | _NO_NL,
            "+ NR + NF + NL": _CNN,
        },
    ),
    "reweight": Table(
        "Weighting the loss by foreground score",
        {"Equal weights": {"npl.reweight": False}, "Weighted": {"npl.reweight": True}},
    ),
    "selection": Table(
        "Selecting pseudo labels",
        {"Per class": {"npl.filter": "per_class"}, "Global top K": _NO_NF}
        | {f"Threshold {t}": {"npl.filter": "threshold", "npl.threshold": t} for t in THRESHOLDS},
    ),
    "labels": Table(
        "Label efficiency",
        {
            f"{name}, {share:.0%} labelled": {"method": method, "labeled": str(share)}
            for share in SHARES
            for name, method in (("Supervised", "supervised"), ("NPL", "npl"))
        },
    ),
}


@dataclass(frozen=True)
class Run:
    table: str
    row: str
    folder: Path  # rows that mean the same run share it
    settings: Settings


def with_default_share(given: Settings) -> Settings:
    return {"labeled": str(SHARES[0])} | given if given.get("data") else given


def plan(out: Path, given: Settings, tables: Sequence[str], splits: int) -> Iterator[Run]:
    """Split `k` adds `k` to the seed, which draws the labelled videos of a share."""
    for name in tables:
        if name not in TABLES:
            raise UserError(f"Unknown table {name}. {did_you_mean(name, TABLES)}")
    given = with_default_share(given)
    base = Config.of(given).settings()
    for split in range(splits):
        for name in tables:
            for row, changes in TABLES[name].rows.items():
                changed = {key: value for key, value in changes.items() if value != base[key]}
                words = [f"{key.rpartition('.')[2]}={value}" for key, value in changed.items()]
                folder = out / "runs" / (",".join(sorted(words)) or "base") / f"split{split}"
                yield Run(name, row, folder, given | changed | {"seed": base["seed"] + split})
