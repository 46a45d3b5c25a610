"""The recipe of a run, from the places where it may be given."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from dist_sstal.api.arguments import Location

type Labeled = float | Location | Sequence[str]


def gathered(
    config: Location | None, settings: Mapping[str, object] | None, flags: Mapping[str, object]
) -> dict[str, Any]:
    """The file, then `settings`, then the flags that are given. A mistake is refused at once."""
    from dist_sstal.config import Config, read_settings

    given = read_settings(Path(config)) if config else {}
    given |= {**(settings or {}), **{k: value for k, value in flags.items() if value is not None}}
    Config.of(given)
    return given
