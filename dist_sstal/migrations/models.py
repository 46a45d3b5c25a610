"""Cards and weights of earlier formats, in model files and checkpoints."""

import re
from collections.abc import Mapping
from typing import Any

# By section, what a model did before these keys existed.
ADDED_KEYS: dict[str, dict[str, Any]] = {
    "model": {"head": "separate", "finest_level": 0, "centering": 0},
    "decode": {"speeds": [1], "leveling": False},
}


def upgraded_card(fields: Mapping[str, Any]) -> dict[str, Any]:
    sections = {name: added | fields[name] for name, added in ADDED_KEYS.items()}
    return {"presence": [], **fields, **sections, "version": 2}


def upgraded_weights[Value](weights: Mapping[str, Value], version: int) -> dict[str, Value]:
    """A name may follow a part of a checkpoint and a moment, as in `optimizer:exp_avg/NAME`."""
    if version >= 2:
        return dict(weights)
    return {re.sub(r"(^|[:/])blocks\.", r"\1backbone.blocks.", n): v for n, v in weights.items()}
