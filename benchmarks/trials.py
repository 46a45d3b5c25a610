"""The command line of a benchmark that repeats one trial over sets and splits."""

import argparse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson
from filelock import FileLock

import dist_sstal
from benchmarks.accuracy.sets import SETS, packed
from dist_sstal.config import Settings
from dist_sstal.runs.folder import RunFolder

type Figures = dict[str, float]


class Trial(NamedTuple):
    out: Path
    settings: Settings  # of the run on the split's labels
    options: argparse.Namespace


def trial_parser(name: str, about: str | None, sets: Sequence[str]) -> argparse.ArgumentParser:
    after = "Finished runs are skipped. Further flags, as --steps=500, go to train."
    parser = argparse.ArgumentParser(
        f"python -m benchmarks.{name}", description=about, epilog=after, allow_abbrev=False
    )
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder with hapt/, 50salads/ and the rest")
    add("--out", type=Path, required=True, help="the folder for packed data and runs")
    add("--sets", nargs="+", choices=SETS, default=sets)
    add("--splits", nargs="+", type=int, default=[0, 1, 2], help="each is also the seed")
    return parser


def run_trials(parser: argparse.ArgumentParser, trial: Callable[[Trial], Figures]) -> None:
    """Print a table of each trial's figures. Trials may run side by side into one --out."""
    options, rest = parser.parse_known_args()
    given = dict(word.removeprefix("--").split("=", 1) for word in rest)
    rows = {}
    for name in options.sets:
        data = packed(name, options.data, options.out / name)
        for split in options.splits:
            labeled = SETS[name].labeled(options.data, split)
            settings = {"data": str(data), "seed": split, "labeled": labeled} | given
            (out := options.out / name / f"split{split}").mkdir(exist_ok=True)
            rows[f"{name} {split}"] = trial(Trial(out, settings, options))
    keys = [*next(iter(rows.values()))]
    rows["Mean"] = {key: sum(row[key] for row in rows.values()) / len(rows) for key in keys}
    lines = [["Trial", *keys], ["---"] * (len(keys) + 1)]
    lines += [[name, *(f"{row[key]:.2f}" for key in keys)] for name, row in rows.items()]
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")


def trained(out: Path, settings: Settings) -> float:
    """The average mAP of a run on the set's test videos."""
    with FileLock(f"{out}.lock"):  # another benchmark may be training the same run
        if not (folder := RunFolder(out)).result.exists():
            dist_sstal.train(out, settings=settings)
    return orjson.loads(folder.result.read_bytes())["average_mAP"]
