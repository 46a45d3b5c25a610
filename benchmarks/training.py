"""Training steps, in real (unpadded) snippets per second."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.bench import PEER, TIMED, Bench, Case, Finished, Lap, Result
from benchmarks.recipes import LARGE, POOLING, SHORT, SMALL, SUPERVISED, Recipe, Schedule, flags
from dist_sstal.config import Settings
from dist_sstal.model.backbones import find_backbone
from dist_sstal.model.detector import Detector

NPL = {"method": "npl", "labeled": 0.5, "burn_in": 0}
NO_GRAPH = {"runtime.cuda_graph": False}
COMPILED = {"runtime.compile": True}
WAITING = {"waiting for data": ["streams.loader:Loader.batches"]}
SELECTING = {
    "ranking": ["methods.npl:rank"],
    "gathering": ["methods.npl:Bank.gather"],
    "filtering": ["methods.npl:thresholds", "methods.npl:keep"],
}


def supervised_peer(recipe: Recipe, precision: str, bench: Bench) -> Result:
    recipe = recipe.sized(bench)
    warmup, laps, lap_steps = recipe.schedule
    changes = recipe.their_changes(bench)
    done = bench.run(PEER, bench.peer, "train", changes, precision, warmup + laps, lap_steps)
    # A padded step takes as long whatever it holds, so credit it with the whole set's mean.
    snippets = lap_steps * done.answer["batch_size"] * _mean_crop(recipe, bench)
    timed = [(snippets, seconds) for seconds in done.answer["seconds"][warmup:]]
    result = Result.of(timed, "snippets", done.peak_bytes)
    return _with_share_of_products(result, recipe, bench.machine.flops[precision])


def supervised(recipe: Recipe, precision: str, changes: Settings, bench: Bench) -> Result:
    recipe = recipe.sized(bench)
    laps, done = _train(recipe, SUPERVISED | changes, precision, bench, "dist_sstal")
    result = Result.of(laps, "snippets", done.peak_bytes)
    return _with_share_of_products(result, recipe, bench.machine.flops[precision])


def npl(recipe: Recipe, precision: str, changes: Settings, bench: Bench) -> Result:
    recipe = recipe.sized(bench)
    replayed = bench.machine.cuda and changes != NO_GRAPH  # a graph's parts cannot be timed
    parts = WAITING if replayed else SELECTING | WAITING
    names = ",".join(name for names in parts.values() for name in names)
    laps, done = _train(recipe, NPL | changes, precision, bench, TIMED, names)
    result = Result.of(laps, "snippets", done.peak_bytes)
    counted = slice(recipe.schedule.warmup * recipe.schedule.lap_steps, None)
    for part, functions in parts.items():
        spent = sum(sum(done.answer[name][counted]) for name in functions)
        result.shares[part] = spent / sum(seconds for _, seconds in laps)
    return result


def _train(
    recipe: Recipe, changes: Settings, precision: str, bench: Bench, *program: str
) -> tuple[list[Lap], Finished]:
    out, schedule = bench.folder() / "run", recipe.schedule
    settings = recipe.settings | changes
    settings |= {"data": recipe.corpus(bench).packed, "precision": precision}
    settings |= {"steps": schedule.steps, "log_every": schedule.lap_steps}
    settings |= {"checkpoint_every": schedule.steps}
    done = bench.run(*program, "train", f"--out={out}", *flags(settings))
    logged = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    totals = [(line["snippets"], line["seconds"]) for line in logged]
    shutil.rmtree(out)
    return np.diff(totals[schedule.warmup - 1 :], axis=0).tolist(), done


def _mean_crop(recipe: Recipe, bench: Bench) -> float:
    """ActionFormer cuts a long video to the row, and takes 90 to 100% of any other."""
    source, resize = recipe.source, recipe.config.model.resize
    rows = np.array([resize or source.rows(entry) for entry in source.entries(bench).values()])
    return float(np.where(rows > recipe.row_length, recipe.row_length, 0.95 * rows).mean())


def _with_share_of_products(result: Result, recipe: Recipe, machine_flops: float) -> Result:
    """Count the products with weights that the real snippets need, forwards and backwards."""
    model, source, rows = recipe.config.model, recipe.source, 64
    classes = 1 if model.class_agnostic else source.classes
    detector = Detector(model, source.channels, classes, find_backbone(model.backbone))
    # So few rows that convolutions run as their plain products.
    with FlopCounterMode(display=False) as counter:
        detector(torch.zeros(1, rows, source.channels), torch.ones(1, rows).long())
    counts = counter.get_flop_counts()["Global"]
    forwards = (counts.get(torch.ops.aten.addmm, 0) + counts[torch.ops.aten.convolution]) / rows
    first_layer = 2 * detector.embedding[0].conv.weight.numel()  # its input needs no gradient
    flops = 3 * forwards - first_layer
    result.shares["of the product rate"] = result.rate * flops / machine_flops
    return result


def _ours(work: str, measure: partial[Result]) -> list[Case]:
    return [
        Case(work, "ours-fp32", partial(measure, "fp32", {})),
        Case(work, "ours-bf16", partial(measure, "bf16", {})),
        Case(work, "ours-bf16-nograph", partial(measure, "bf16", NO_GRAPH), needs_cuda=True),
        Case(work, "ours-bf16-compile", partial(measure, "bf16", COMPILED), needs_cuda=True),
    ]


def _supervised_cases(work: str, recipe: Recipe) -> list[Case]:
    theirs = [
        Case(work, f"peer-{precision}", partial(supervised_peer, recipe, precision))
        for precision in ("fp32", "bf16")
    ]
    return theirs + _ours(work, partial(supervised, recipe))


def _npl_cases(classes: int) -> list[Case]:
    source = replace(LARGE.source, classes=classes)
    recipe = replace(LARGE, source=source, schedule=Schedule(1, 2, 1))
    return _ours(f"npl{classes}", partial(npl, recipe))


CASES = [
    *_supervised_cases("supervised", LARGE),
    *(
        Case("supervised", f"ours-pooling-{precision}", partial(supervised, POOLING, precision, {}))
        for precision in ("fp32", "bf16")
    ),
    *_supervised_cases("activitynet", SHORT),
    *_supervised_cases("small", SMALL),
    *_npl_cases(20),
    *_npl_cases(200),
]
