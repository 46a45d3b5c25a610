"""Weights of earlier formats, in model files and checkpoints."""

import re
from collections.abc import Mapping


def upgraded_weights[Value](weights: Mapping[str, Value], version: int) -> dict[str, Value]:
    """A name may follow a part of a checkpoint and a moment, as in `optimizer:exp_avg/NAME`."""
    if version >= 2:
        return dict(weights)
    return {re.sub(r"(^|[:/])blocks\.", r"\1backbone.blocks.", n): v for n, v in weights.items()}
