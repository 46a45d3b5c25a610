"""Time the commands on a small and a large generated study, as processes and as Python calls."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.bench import CHECKOUT

SIZES = {"small": (12, 2_000), "large": (40, 54_000)}  # recordings, and rows in each
FPS, CHANNELS, CLASSES = 30, 32, 6
COMMANDS = {
    "pack": "pack --features features --annotations labels.csv --unlabeled features --fps 30 "
    "--holdout 0.25 --out data",
    "check": "check data",
    "train, 100 steps": "train --data data --steps 100 --out run",
    "predict": "predict features --model run --out found.csv --totals totals.csv",
    "export": "export run --out model.onnx",
    "predict, exported": "predict features --model model.onnx --all --out all.json",
    "evaluate": "evaluate --annotations labels.csv --detections all.json",
    "suggest": "suggest run --minutes 5 --out next.csv",
    "report": "report run",
    "crossval, 4 runs of 100 steps": "crossval --data data --folds 2 --steps 100 --out folds",
    "pack --update": "pack --update --annotations more.csv --out data",
}
# What a call costs in a program that has imported everything.
_CALLING = """
import sys, time, torch, pandas, dist_sstal.cli
if sys.argv[1] in ("train", "crossval"): import dist_sstal.training.loop, wandb
began = time.process_time()
dist_sstal.cli.main(sys.argv[1:])
print(time.process_time() - began)
"""


def write_study(folder: Path, recordings: int, rows: int) -> None:
    """The first fifth of the recordings is labelled, at least four, and one more later."""
    random, features = np.random.default_rng(0), folder / "features"
    features.mkdir()
    looks, labeled = random.normal(size=(CLASSES, CHANNELS)), max(4, recordings // 5)
    tables = {name: ["video,start,end,label"] for name in ("labels.csv", "more.csv", "hidden.csv")}
    for number in range(recordings):
        values, start = random.standard_normal((rows, CHANNELS), np.float32), 0
        table = [*tables.values()][int(np.sign(number - labeled)) + 1]
        while (start := start + random.integers(30, 300)) < rows - 120:
            end = start + random.integers(15, 120)
            values[start:end] += looks[kind := random.integers(CLASSES)]
            table.append(f"r{number},{start / FPS:.3f},{end / FPS:.3f},kind{kind}")
            start = end
        np.save(features / f"r{number}.npy", values)
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))


def measured(folder: Path, words: str, as_call: bool) -> str:
    """Processor seconds, which a busy neighbour changes little, and the peak memory."""
    program = ["-c", _CALLING] if as_call else ["-m", "dist_sstal"]
    alone = {"PYTHONPATH": str(CHECKOUT), "OMP_NUM_THREADS": "1", "WANDB_MODE": "offline"}
    command = [sys.executable, *program, *words.split()]
    with (output := folder / "output").open("w") as file:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | alone, stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: dist-sstal {words}")
    seconds = usage.ru_utime + usage.ru_stime
    if as_call:
        seconds = float(output.read_text().splitlines()[-1])
    return f"{seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.commands", description=__doc__)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--calls", action="store_true", help="leave out the time of imports")
    parser.add_argument("--keep", type=Path, help="a folder to leave the studies in")
    flags = parser.parse_args()
    for size in flags.sizes:
        with tempfile.TemporaryDirectory(dir=flags.keep, delete=not flags.keep) as scratch:
            write_study(folder := Path(scratch), *SIZES[size])
            for name, words in COMMANDS.items():
                print(size, name, measured(folder, words, flags.calls), sep="\t", flush=True)


if __name__ == "__main__":
    main()
