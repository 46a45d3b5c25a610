"""Training steps, in real (unpadded) snippets per second."""

import json
import shutil
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.bench import CHECKOUT, Bench, Case, Result
from benchmarks.corpus import ACTIVITYNET, THUMOS14, Corpus, Source, corpus
from dist_sstal.config import Augment, Config, Settings, read_settings
from dist_sstal.model.detector import Detector

CROPPING_ONLY = {f"augment.{key}": 0 for key in Augment.model_fields if key != "crop"}
SUPERVISED = {"method": "supervised", **CROPPING_ONLY}


class Schedule(NamedTuple):
    warmup: int  # laps that are not counted
    laps: int
    lap_steps: int

    @property
    def steps(self) -> int:
        return (self.warmup + self.laps) * self.lap_steps


@dataclass(frozen=True)
class Recipe:
    ours: str
    theirs: str
    source: Source
    width: int
    row_length: int
    videos: int  # to write for a GPU; a CPU's few steps get a fifth
    cpu_lap_steps: int = 1

    def sized(self, bench: Bench) -> "Recipe":
        if not bench.quick:
            return self if bench.machine.cuda else replace(self, videos=self.videos // 5)
        source, row_length = replace(self.source, channels=16), min(self.row_length, 576)
        return replace(self, source=source, width=16, row_length=row_length, videos=32)

    def schedule(self, bench: Bench) -> Schedule:
        if bench.quick:
            return Schedule(1, 2, 1)
        return Schedule(2, 10, 20) if bench.machine.cuda else Schedule(1, 4, self.cpu_lap_steps)

    def corpus(self, bench: Bench) -> Corpus:
        return corpus(bench, self.source, self.videos)

    def settings(self) -> Settings:
        sizes = {"model.width": self.width, "batch.row_length": self.row_length}
        return read_settings(CHECKOUT / "configs" / self.ours) | sizes

    def their_config(self, data: Corpus) -> str:
        """The name of their recipe and our changes to it, as `benchmarks.peer` takes them."""
        dataset = {
            "json_file": str(data.annotations),
            "feat_folder": str(data.features),
            "file_prefix": None,
            "input_dim": self.source.channels,
            "max_seq_len": self.row_length,
        }
        model = dict.fromkeys(("embd_dim", "fpn_dim", "head_dim"), self.width)
        return json.dumps({"file": self.theirs, "dataset": dataset, "model": model})


LARGE = Recipe("thumos14.yaml", "thumos_i3d.yaml", THUMOS14, 512, 2304, videos=200)
SHORT = Recipe("activitynet.yaml", "anet_i3d.yaml", ACTIVITYNET, 256, 192, videos=1600)
SMALL = replace(LARGE, source=replace(THUMOS14, channels=64), width=64, cpu_lap_steps=4)


def train_ours(
    recipe: Recipe, precision: str, changes: Settings, bench: Bench, module: str = "dist_sstal"
) -> Result:
    recipe, out = recipe.sized(bench), bench.folder() / "run"
    schedule = recipe.schedule(bench)
    settings = recipe.settings() | changes
    settings |= {"data": recipe.corpus(bench).packed, "precision": precision}
    settings |= {"steps": schedule.steps, "log_every": schedule.lap_steps}
    settings |= {"checkpoint_every": schedule.steps}
    flags = [f"--{key}={_spelled(value)}" for key, value in settings.items()]
    done = bench.run(module, "train", "--out", out, *flags)

    logged = map(json.loads, (out / "metrics.jsonl").read_text().splitlines())
    totals = [(line["snippets"], line["seconds"]) for line in logged][schedule.warmup - 1 :]
    shutil.rmtree(out)
    result = Result.of(np.diff(totals, axis=0).tolist(), "snippets", done.peak_bytes)
    return _with_share_of_peak(result, recipe, precision, bench)


def train_peer(recipe: Recipe, precision: str, bench: Bench) -> Result:
    recipe = recipe.sized(bench)
    schedule, config = recipe.schedule(bench), recipe.their_config(recipe.corpus(bench))
    laps = schedule.warmup + schedule.laps
    done = bench.run(
        "benchmarks.peer", bench.peer, "train", config, precision, laps, schedule.lap_steps
    )
    # A padded step takes as long whatever it holds, so credit it with the whole set's mean.
    snippets = schedule.lap_steps * done.answer["batch_size"] * _mean_crop(recipe, bench)
    timed = [(snippets, seconds) for seconds in done.answer["seconds"][schedule.warmup :]]
    result = Result.of(timed, "snippets", done.peak_bytes)
    return _with_share_of_peak(result, recipe, precision, bench)


def _spelled(value: object) -> object:
    return ",".join(value) if isinstance(value, list) else value


def _mean_crop(recipe: Recipe, bench: Bench) -> float:
    """ActionFormer cuts a long video to the row, and takes 90 to 100% of any other."""
    source, resize = recipe.source, Config.of(recipe.settings()).model.resize
    rows = np.array([resize or source.rows(entry) for entry in source.entries(bench).values()])
    return float(np.where(rows > recipe.row_length, recipe.row_length, 0.95 * rows).mean())


def _with_share_of_peak(result: Result, recipe: Recipe, precision: str, bench: Bench) -> Result:
    """Count the products with weights that the real snippets need, forwards and backwards."""
    model, rows = Config.of(recipe.settings()).model, 384
    classes = 1 if model.class_agnostic else recipe.source.classes
    detector = Detector(model, recipe.source.channels, classes)
    with FlopCounterMode(display=False) as counter:
        x, crop = torch.zeros(1, rows, recipe.source.channels), torch.ones(1, rows).long()
        sum(part.sum() for part in detector(x, crop)).backward()
    counts = counter.get_flop_counts()["Global"]
    flops = (counts[torch.ops.aten.mm] + counts.get(torch.ops.aten.addmm, 0)) / rows
    result.shares["of the product rate"] = result.rate * flops / bench.machine.flops[precision]
    return result


def _supervised(work: str, recipe: Recipe) -> list[Case]:
    def ours(precision: str, changes: Settings) -> partial[Result]:
        return partial(train_ours, recipe, precision, SUPERVISED | changes)

    return [
        Case(work, "peer-fp32", partial(train_peer, recipe, "fp32")),
        Case(work, "peer-bf16", partial(train_peer, recipe, "bf16")),
        Case(work, "ours-fp32", ours("fp32", {})),
        Case(work, "ours-bf16", ours("bf16", {})),
        Case(work, "ours-bf16-nograph", ours("bf16", {"runtime.cuda_graph": False}), True),
        Case(work, "ours-bf16-compile", ours("bf16", {"runtime.compile": True}), True),
    ]


CASES = [
    *_supervised("supervised", LARGE),
    *_supervised("activitynet", SHORT),
    *_supervised("small", SMALL),
]
