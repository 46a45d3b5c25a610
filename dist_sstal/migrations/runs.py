"""Run folders and checkpoints of earlier formats."""

import re
from collections.abc import Mapping
from typing import Any

from dist_sstal.migrations.models import ADDED_KEYS, upgraded_weights

# What a run did before these keys existed.
_BEFORE_THEIR_TIME = {
    "optimizer.hold": 0,
    "augment.gain": 0,
    "augment.echo": 0,
    "npl.scenes": False,
    "npl.dense": False,
    "npl.balance": False,
    "npl.balance_rows": False,
    **{f"{name}.{key}": v for name, added in ADDED_KEYS.items() for key, v in added.items()},
}
# Constants of today that had no one value in format 1.
_UNSETTLED = ("augment.gain", "augment.echo", "npl.balance", "npl.scenes")


def upgraded_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    return _BEFORE_THEIR_TIME | dict(settings)


def chosen_keys(saved: Mapping[str, Any], constants: Mapping[str, Any]) -> list[str]:
    """Format 1 does not say which keys the user set, but a constant with another value was set."""
    return [
        key
        for key, default in constants.items()
        if saved[key] != default
        and key not in _UNSETTLED
        and not (saved["init"] and key.startswith("model."))  # those came with the model
    ]


def progress_and_checksum(record: bytes) -> tuple[bytes, str] | None:
    """Format 1 keeps a checkpoint's checksum in one file with the progress that it covers."""
    found = re.fullmatch(rb'\{"version":1,"progress":(.*),"checksum":"(\w+)"\}', record)
    return (found[1], found[2].decode()) if found else None


def upgraded_tensors[Value](tensors: Mapping[str, Value], version: int) -> dict[str, Value]:
    if version >= 2:
        return dict(tensors)
    renamed = upgraded_weights(tensors, version)
    return {name.replace("step:bank.", "step:method.bank."): v for name, v in renamed.items()}
