"""Ablation tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dist_sstal.api.arguments import Location, command, gathered, items, own_part
from dist_sstal.cluster import preemption
from dist_sstal.errors import UserError


@command
def ablate(
    out: Location,
    *,
    config: Location | None = None,
    tables: str | Sequence[str] = "vba,parts,reweight,selection,labels",
    splits: int = 3,
    part: str = "1/1",
    settings: Mapping[str, object] | None = None,
    **keys: object,
) -> str | None:
    """Train the runs behind the ablation tables, skipping finished ones, and write the tables.

    Args:
        out: The folder for the runs, tables.md, tables.csv and the plots.
        config: A YAML recipe, as for train.
        tables: Which tables to make, with commas between.
        splits: How many draws of the labelled videos each row is run on.
        part: As 2/8, trains only the second of every eight runs, for job arrays.
        keys: Any flag of train, such as --data DATA. --labeled is 0.1 unless given.
    """
    own = own_part(part)
    if splits < 1:
        raise UserError("--splits must be at least 1.")
    with preemption.listening() as warned:
        given = gathered(config, settings, keys)
        from dist_sstal.tools.ablate import sweep

        names = list(dict.fromkeys(" ".join(items(tables)).lower().split()))
        if not names:
            raise UserError("--tables names no table. Give one, such as labels.")
        return sweep.ablate(Path(out), given, names, splits, own, warned)
