"""The course of training, averaged down to as many points as a chart can show."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import orjson

from dist_sstal.errors import UserError

Log = list[dict[str, Any]]
CURVE_POINTS, PSEUDO_COLUMNS = 400, 60


def read_log(path: Path) -> Log:
    """The whole lines of `metrics.jsonl`: a running job may be midway through the last."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    log = []
    for number, line in enumerate(lines, 1):
        try:
            figures = orjson.loads(line)
            log.append(figures | {"step": int(figures["step"])})
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged in line {number}. Remove that line.") from error
    return log


def curves(log: Log) -> dict[str, dict[str, list[float]]]:
    """Each logged number against the step. One that was not finite is logged as null."""
    series: dict[str, dict[str, list[float]]] = {}
    for group in _groups(log, CURVE_POINTS):
        for key in dict.fromkeys(key for figures in group for key in figures):
            if known := [f for f in group if isinstance(f.get(key), int | float)]:
                curve = series.setdefault(key, {"x": [], "y": []})
                curve["x"].append(known[-1]["step"])
                curve["y"].append(fmean(figures[key] for figures in known))
    return series


def pseudo_labels(log: Log) -> dict[str, Any] | None:
    """How many pseudo labels of each class a step kept, commonest class first."""
    groups = list(_groups([f for f in log if f.get("pseudo_counts")], PSEUDO_COLUMNS))
    if not groups:
        return None
    kept = {
        name: [fmean(figures["pseudo_counts"].get(name, 0) for figures in g) for g in groups]
        for name in groups[-1][-1]["pseudo_counts"]
    }
    names = sorted(kept, key=lambda name: -sum(kept[name]))
    steps = [group[-1]["step"] for group in groups]
    return {"classes": names, "steps": steps, "kept": [kept[name] for name in names]}


def _groups(log: Log, most: int) -> Iterator[Log]:
    count = min(most, len(log))
    return (log[n * len(log) // count : (n + 1) * len(log) // count] for n in range(count))
