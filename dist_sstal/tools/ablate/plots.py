"""The label-efficiency curve, and what per-class and top-K selection keep of each class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import orjson
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dist_sstal.files import drafting
from dist_sstal.runs.folder import RunFolder
from dist_sstal.tools.ablate.plan import SHARES, Run
from dist_sstal.tools.ablate.tables import Scores, spread

MOST_CLASSES = 40


def write_plots(out: Path, runs: Sequence[Run], scores: Scores) -> None:
    if "labels" in scores:
        _save(out / "label-efficiency.png", _label_efficiency(scores["labels"]))
    if "selection" in scores:
        _save(out / "selection.png", _selection([run for run in runs if run.table == "selection"]))


def _label_efficiency(rows: dict[str, list[float]]) -> Figure:
    figure, axes = _blank(6, 3.6)
    percent = [round(100 * share) for share in SHARES]
    for method in ("NPL", "Supervised"):
        splits = [values for row, values in rows.items() if row.startswith(method)]
        errors = [spread(values) for values in splits]
        axes.errorbar(percent, np.mean(splits, 1), errors, marker="o", capsize=3, label=method)
    axes.set(xlabel="Labelled training videos (%)", ylabel="Average mAP (%)", xticks=percent)
    axes.legend(frameon=False, loc="lower right")
    return figure


def _selection(runs: Sequence[Run]) -> Figure:
    kept = {row: Counter[str]() for row in ("Per class", "Global top K")}
    for run in runs:
        for line in RunFolder(run.folder).metrics.read_bytes().splitlines():
            kept.get(run.row, Counter()).update(orjson.loads(line).get("pseudo_counts", {}))
    names = [name for name, _ in kept["Global top K"].most_common()]
    names = names[:: -(-len(names) // MOST_CLASSES) or 1]
    figure, axes = _blank(8, 4.2)
    places = np.arange(len(names))
    for side, (row, counts) in zip((-0.2, 0.2), kept.items(), strict=True):
        shares = [100 * counts[name] / (counts.total() or 1) for name in names]
        axes.bar(places + side, shares, 0.4, label=row)
    axes.set_xticks(places, names, rotation=45, ha="right", parse_math=False)
    axes.set(ylabel="Share of the pseudo labels (%)")
    axes.legend(frameon=False)
    return figure


def _blank(width: float, height: float) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return figure, axes


def _save(path: Path, figure: Figure) -> None:
    with drafting(path) as draft:
        figure.savefig(draft, format="png", dpi=130)
