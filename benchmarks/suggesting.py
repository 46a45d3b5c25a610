"""Train on from a run with two more labelled recordings: those suggested, and two at random."""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import dist_sstal
from dist_sstal.runs.folder import RunFolder
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.tools.suggest import suggest

COUNT = 2


def compare(run: Path, steps: int) -> dict[str, float]:
    config = RunFolder(run).saved_config()
    data, labeled = PackedData(config.data), RunFolder(run).labeled.read_text().splitlines()
    hidden = sorted({data.ids[video] for video in data.videos(Role.LABELED)} - {*labeled})
    choices = {
        "suggested": [one.id for one in suggest(data, run, COUNT)],
        "random": np.random.default_rng(config.seed).choice(hidden, COUNT, replace=False).tolist(),
    }
    scores = {}
    for name, added in choices.items():
        with tempfile.TemporaryDirectory() as scratch:
            (ids := Path(scratch) / "ids.txt").write_text("\n".join(labeled + added))
            flags = {"data": config.data, "labeled": ids, "init": run, "seed": config.seed}
            result = dist_sstal.train(Path(scratch) / "run", steps=steps, **flags)
            scores[name] = result["average_mAP"]
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.suggesting", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+", help="finished runs that hid some labels")
    parser.add_argument("--steps", type=int, default=300)
    flags = parser.parse_args()
    for run in flags.runs:
        scores = compare(run, flags.steps)
        print(run, *(f"{name} {score:.2f}" for name, score in scores.items()), sep="\t", flush=True)
