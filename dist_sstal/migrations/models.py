"""Cards and weights of earlier formats, in model files and checkpoints."""

import re
from collections.abc import Mapping
from typing import Any

ADDED_KEYS = {"head": "separate", "finest_level": 0, "centering": 0}  # of the section `model`


def upgraded_card(fields: Mapping[str, Any]) -> dict[str, Any]:
    if fields["version"] >= 2:
        return dict(fields)
    return {**fields, "version": 2, "model": ADDED_KEYS | fields["model"]}


def upgraded_weights[Value](weights: Mapping[str, Value], version: int) -> dict[str, Value]:
    """A name may follow a part of a checkpoint and a moment, as in `optimizer:exp_avg/NAME`."""
    if version >= 2:
        return dict(weights)
    return {re.sub(r"(^|[:/])blocks\.", r"\1backbone.blocks.", n): v for n, v in weights.items()}
