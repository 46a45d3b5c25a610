"""Time the whole default `train` command on the real sets, beside another checkout of ours."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.accuracy.sets import REAL
from benchmarks.bench import CHECKOUT
from benchmarks.recipes import flags as as_flags


def run(checkout: Path, cores: list[int], *words: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of one command of that checkout."""
    environment = {k: v for k, v in os.environ.items() if k != "OMP_NUM_THREADS"}
    environment |= {"PYTHONPATH": str(checkout), "WANDB_MODE": "offline"}
    pinned = ["taskset", "-c", ",".join(map(str, cores)), sys.executable, "-m", "dist_sstal"]
    began = time.perf_counter()
    command = [*pinned, *map(str, words)]
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(command)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.default_run", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="as for benchmarks.accuracy")
    add("--against", type=Path, help="a checkout of another version")
    add("--sets", nargs="+", choices=REAL, default=list(REAL))
    add("--cores", nargs="+", type=int, default=[1], help="how many to give it, such as 1 2")
    flags = parser.parse_args()
    sides = {"this": CHECKOUT} | ({"other": flags.against.resolve()} if flags.against else {})
    for name in flags.sets:
        for side, checkout in sides.items():
            for count in flags.cores:
                cores = sorted(os.sched_getaffinity(0))[:count]
                print(name, side, measure(name, flags.data.resolve(), checkout, cores), flush=True)


def measure(name: str, data: Path, checkout: Path, cores: list[int]) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        packed, out = Path(scratch, "data"), Path(scratch, "run")
        run(checkout, cores, "pack", *as_flags(REAL[name].pack_flags(data) | {"out": packed}))
        given = {"data": packed, "labeled": REAL[name].labeled(data, 0), "out": out}
        seconds, peak = run(checkout, cores, "train", *as_flags(given))
        score = json.loads((out / "result.json").read_text())["average_mAP"]
    return f"on {len(cores)} cores: {seconds:.0f} s, {peak:.2f} GB, mAP {score:.1f}"


if __name__ == "__main__":
    main()
