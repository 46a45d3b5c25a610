"""Cross-validation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from dist_sstal.api.arguments import Location, command, gathered, own_part
from dist_sstal.cluster import preemption

type FoldCount = Annotated[int, pydantic.Field(ge=2)]


@command
def crossval(
    out: Location,
    *,
    data: Location | None = None,
    folds: FoldCount | None = None,
    groups: Location | None = None,
    config: Location | None = None,
    part: str = "1/1",
    settings: Mapping[str, object] | None = None,
    **keys: object,
) -> dict[str, Any] | None:
    """Score NPL and its supervised control on every labelled video, each held out in turn.

    The same command again resumes it.

    Args:
        out: The folder for the runs and result.json.
        data: A packed folder. Without it, the built-in synthetic set.
        folds: Into how many parts the labelled videos are dealt. By default 5, if there are enough.
        groups: A table video,group. A group, such as one animal, is held out as a whole.
        config: A YAML recipe, as for train.
        part: As 2/8, trains only the second of every eight runs, for job arrays.
        keys: Any flag of train, such as --steps 500.
    """
    own = own_part(part)
    with preemption.listening() as warned:
        given = gathered(config, settings, {"data": data} | keys)
        from dist_sstal.tools.crossval import sweep

        return sweep.crossval(
            Path(out), given, folds, Path(groups) if groups else None, own, warned
        )
