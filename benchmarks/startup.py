"""Whole processes that have next to nothing to do."""

import numpy as np

from benchmarks.bench import PEER, Bench, Case, Finished, Lap, Result
from benchmarks.prediction import untrained_model
from benchmarks.recipes import SMALL, SUPERVISED, flags
from dist_sstal.files import remove


def show_help(bench: Bench) -> Result:
    return bench.whole_runs("dist_sstal", "--help")


def predict_one(bench: Bench) -> Result:
    model = untrained_model(SMALL, bench)
    np.save(features := model.with_name("video.npy"), np.ones((100, SMALL.source.channels), "f4"))
    return bench.whole_runs("dist_sstal", "predict", features, "--model", model)


def one_step_peer(bench: Bench) -> Result:
    changes = SMALL.sized(bench).their_changes(bench)
    return bench.whole_runs(PEER, bench.peer, "train", changes, "fp32", 1, 1)


def one_step(bench: Bench) -> Result:
    recipe, out = SMALL.sized(bench), bench.folder() / "run"

    def lap(done: Finished) -> Lap:
        remove(out)  # or the next run would resume it
        return 1, done.seconds

    changes = {"data": recipe.corpus(bench).packed, "steps": 1, "out": out}
    words = flags(recipe.settings | SUPERVISED | changes)
    return bench.repeat("runs", lap, "dist_sstal", "train", *words)


CASES = [
    Case("start-help", "ours", show_help),
    Case("start-predict", "ours", predict_one),
    Case("start-train", "peer", one_step_peer),
    Case("start-train", "ours", one_step),
]
