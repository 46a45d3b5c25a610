"""Time ActionFormer and dist-sstal in the same run, and print the ratios."""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

from benchmarks import evaluation, prediction, startup, storage, training
from benchmarks.bench import Bench, Case, Failed, Result
from benchmarks.report import describe, table
from dist_sstal.errors import UserError, did_you_mean, tell

CASES = [
    case for part in (training, prediction, evaluation, storage, startup) for case in part.CASES
]


def main() -> int:
    flags = _flags()
    chosen = _choose(flags.only)
    _expect(flags.data / "thumos14" / "actionformer.json", "--data", "the real annotations")
    if any(case.side == "peer" for case in chosen):
        _expect(flags.peer / "libs" / "modeling", "--peer", "a checkout of ActionFormer")
    results: dict[Case, Result] = {}
    rounds: dict[Case, list[Result]] = defaultdict(list)
    failed = False
    with tempfile.TemporaryDirectory(prefix="dist-sstal-benchmarks-") as scratch:
        bench = Bench(flags.peer.resolve(), flags.data.resolve(), Path(scratch), flags.quick)
        print(describe(bench.machine), flush=True)
        for case in chosen * flags.rounds:
            if lack := case.lacks(bench.machine):
                print(f"{case.name}: skipped, since this machine has no {lack}.", flush=True)
                continue
            try:
                rounds[case].append(case.measure(bench))
            except Failed as error:  # the other cases may have been costly to reach
                tell(f"{case.name} failed:\n{error}")
                failed = True
                continue
            print(f"{case.name}: {rounds[case][-1]}", flush=True)
            results[case] = Result.pooled(rounds[case])
            if flags.json:
                figures = {case.name: asdict(result) for case, result in results.items()}
                record = {"machine": asdict(bench.machine), "quick": flags.quick, "cases": figures}
                flags.json.write_text(json.dumps(record, indent=1))
    print(f"\n{table(results)}")
    return int(failed)


def _flags() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="cases: " + ", ".join(case.name for case in CASES),
    )
    add = parser.add_argument
    add("--peer", type=Path, default=Path(), help="a checkout of ActionFormer, its NMS built")
    add("--data", type=Path, required=True, help="the folder with thumos14/ and activitynet/")
    add("--only", default="*", help="cases, works or patterns, such as npl20,supervised/*-bf16")
    add("--rounds", type=int, default=1, help="let the cases take turns, on an unsteady machine")
    add("--json", type=Path, help="also write the figures to this file")
    add("--quick", action="store_true", help="tiny sizes that only show that every case runs")
    return parser.parse_args()


def _choose(only: str) -> list[Case]:
    chosen = []
    for pattern in only.split(","):
        matches = [case for case in CASES if case.work == pattern or fnmatch(case.name, pattern)]
        if not matches:
            names = [name for case in CASES for name in (case.work, case.name)]
            raise UserError(f"--only {pattern} names no case. {did_you_mean(pattern, names)}")
        chosen += matches
    return list(dict.fromkeys(chosen))


def _expect(path: Path, flag: str, meaning: str) -> None:
    if not path.exists():
        raise UserError(f"There is no {path}. Point {flag} at {meaning}.")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except UserError as error:
        tell(str(error))
        sys.exit(2)
