"""The finished runs as Markdown and CSV."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson

from dist_sstal.files import write_whole
from dist_sstal.metrics.bootstrap import trust
from dist_sstal.runs.folder import RunFolder
from dist_sstal.tools.ablate.plan import TABLES, Run

Scores = dict[str, dict[str, list[float]]]  # average mAP by table, row and split


def read_scores(runs: Sequence[Run]) -> Scores:
    scores: Scores = defaultdict(lambda: defaultdict(list))
    for run in runs:
        result = orjson.loads(RunFolder(run.folder).result.read_bytes())
        scores[run.table][run.row].append(result["average_mAP"])
    return scores


def read_trust(run: Run) -> str:
    """All runs are scored on the same videos, so one shows how much their choice matters."""
    result = orjson.loads(RunFolder(run.folder).result.read_bytes())
    first = f"All runs share their evaluation videos. The first scores {result['average_mAP']:.1f}."
    return " ".join([first, *trust(result)])


def spread(values: Sequence[float]) -> float:
    return float(np.std(values, ddof=1)) if len(values) > 1 else 0.0


def write_tables(out: Path, scores: Scores, how_far: str) -> str:
    """Write tables.md and tables.csv, and return the Markdown."""
    lines = ["Average mAP in percent: the mean and standard deviation over splits.", how_far]
    sheet = io.StringIO()
    writer = csv.writer(sheet)
    writer.writerow(["table", "row", "mean", "standard_deviation", "splits"])
    for name, rows in scores.items():
        lines += ["", f"### {TABLES[name].title}", "", "| | Mean | Splits |", "|---|---|---|"]
        for row, values in rows.items():
            each = [f"{value:.1f}" for value in values]
            mean = float(np.mean(values))
            margin = f" ± {spread(values):.1f}" if len(values) > 1 else ""
            lines.append(f"| {row} | {mean:.1f}{margin} | {', '.join(each)} |")
            writer.writerow([name, row.removeprefix("+ "), mean, spread(values), " ".join(each)])
    markdown = "\n".join(lines) + "\n"
    write_whole(out / "tables.md", markdown.encode())
    write_whole(out / "tables.csv", sheet.getvalue().encode())
    return markdown
