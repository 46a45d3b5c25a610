"""Train NPL, its control and others on several sets and splits, and print the table of scores.

Finished runs are skipped and unfinished ones resume. Further flags, as --steps=500, go to train.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy.burn_in import finished
from benchmarks.accuracy.pools import POOLS, write_with_pool
from benchmarks.accuracy.sets import REAL, SETS, packed
from dist_sstal.config import Settings
from dist_sstal.store.reader import PackedData

# Each run's heading, and what it changes after the burn-in.
RUNS: dict[str, tuple[str, Settings]] = {
    "control": ("Control", {"method": "supervised"}),
    "npl": ("NPL", {}),
    "all": ("All labels", {"method": "supervised"}),
    "top_k": ("Global top K", {"npl.filter": "top_k"}),
    **{
        f"threshold{score}": (
            f"Threshold {score}",
            {"npl.filter": "threshold", "npl.threshold": score},
        )
        for score in (0.2, 0.3, 0.4)
    },
    "unbalanced": ("Without balancing", {"npl.balance": False}),
    "scenes": ("Swapping scenes", {"npl.scenes": True}),
    **{pool: (f"Pool: {pool}", {}) for pool in POOLS},
    "batch4": ("Four times the batch", {}),
}
type Results = dict[tuple[str, str], list[dict[str, Any]]]  # by set and run, for each split


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder with hapt/, 50salads/ and the rest")
    add("--out", type=Path, required=True, help="the folder for packed data and runs")
    add("--sets", nargs="+", choices=SETS, default=[*REAL, "overlap"])
    add("--runs", nargs="+", choices=RUNS, default=["control", "npl", "all"])
    add("--splits", nargs="+", type=int, default=[0, 1, 2], help="each is also the seed")
    flags, rest = parser.parse_known_args()
    given = dict(word.removeprefix("--").split("=", 1) for word in rest)
    results = {
        (name, run): [
            result(flags.data, flags.out / name, name, run, split, given)
            for split in (flags.splits[:1] if run == "all" else flags.splits)
        ]
        for name in flags.sets
        for run in flags.runs
    }
    text = table(results, flags.sets, flags.runs)
    if "control" in flags.runs:
        text += "\n" + "".join(harms(results))
    (flags.out / "table.md").write_text(text)
    print(text)


def result(data: Path, out: Path, name: str, run: str, split: int, given: Settings) -> dict:
    settings = {"data": str(packed(name, data, out)), "seed": split} | given
    if run == "all":
        return finished(out / "all" / run, out / "all" / "burn-in", settings, RUNS[run][1])
    folder, labeled = out / f"split{split}", SETS[name].labeled(data, split)
    settings["labeled"] = labeled
    if run == "batch4":
        return finished(
            folder / run, folder / "batch4-burn-in", settings | {"batch.minimum": 16}, {}
        )
    if run in POOLS:
        if not (changed := folder / f"{run}-data").exists():
            folder.mkdir(exist_ok=True)
            write_with_pool(PackedData(settings["data"]), labeled, run, changed)
        return finished(
            folder / run, folder / f"{run}-burn-in", settings | {"data": str(changed)}, {}
        )
    return finished(folder / run, folder / "burn-in", settings, RUNS[run][1])


def table(results: Results, sets: list[str], runs: list[str]) -> str:
    def cell(scored: list[dict[str, Any]]) -> str:
        scores = [one["average_mAP"] for one in scored]
        each = ", ".join(f"{score:.1f}" for score in scores)
        return f"{np.mean(scores):.1f} ({each})" if len(scores) > 1 else each

    rows = [["Set", *(RUNS[run][0] for run in runs)], ["---"] * (len(runs) + 1)]
    rows += [[SETS[name].title, *(cell(results[name, run]) for run in runs)] for name in sets]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def harms(results: Results) -> Iterator[str]:
    """For each set and run, its worst split and its worst class beside the control's."""
    for (name, run), scored in results.items():
        if run in ("control", "all"):
            continue
        pairs = list(zip(scored, results[name, "control"], strict=True))
        gain = min(ours["average_mAP"] - control["average_mAP"] for ours, control in pairs)
        share, worst = min(
            (sum(ours["AP"][label].values()) / before, label)
            for ours, control in pairs
            for label, by_tiou in control["AP"].items()
            if (before := sum(by_tiou.values()))
        )
        yield f"{name}, {run}: gains {gain:+.1f} at least; {worst} keeps {share:.0%} of its AP.\n"


if __name__ == "__main__":
    main()
