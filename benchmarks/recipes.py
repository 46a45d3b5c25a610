"""The models to time, as both sides are told about them."""

import json
from dataclasses import dataclass, replace
from typing import NamedTuple

from benchmarks.bench import CHECKOUT, Bench
from benchmarks.corpus import ACTIVITYNET, THUMOS14, Corpus, Source, corpus
from dist_sstal.config import Augment, Config, Settings, read_settings

# ActionFormer's only augmentation is cropping.
SUPERVISED: Settings = {"method": "supervised"}
SUPERVISED |= {f"augment.{key}": 0 for key in Augment.model_fields if key != "crop"}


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
    videos: int  # as on a CPU, like the schedule
    schedule: Schedule
    gpu_videos: int

    def sized(self, bench: Bench) -> Recipe:
        if bench.quick:
            rows = min(self.row_length, 576)  # the shortest that ActionFormer's windows divide
            small = replace(self, source=replace(self.source, channels=16), width=16)
            return replace(small, row_length=rows, videos=32, schedule=Schedule(1, 2, 1))
        if bench.machine.cuda:
            return replace(self, videos=self.gpu_videos, schedule=Schedule(2, 10, 20))
        return self

    def corpus(self, bench: Bench) -> Corpus:
        return corpus(bench, self.source, self.videos)

    @property
    def settings(self) -> Settings:
        sizes = {"model.width": self.width, "batch.row_length": self.row_length}
        return read_settings(CHECKOUT / "configs" / self.ours) | sizes

    @property
    def config(self) -> Config:
        return Config.of(self.settings)

    def their_changes(self, bench: Bench) -> str:
        """The name of their recipe and our changes to it, as the peer's program takes them."""
        dataset = {
            "json_file": str(self.corpus(bench).annotations),
            "feat_folder": str(self.corpus(bench).features),
            "file_prefix": None,
            "input_dim": self.source.channels,
            "max_seq_len": self.row_length,
        }
        model = dict.fromkeys(("embd_dim", "fpn_dim", "head_dim"), self.width)
        model["max_buffer_len_factor"] = 32  # room for the longest video with any row length
        return json.dumps({"file": self.theirs, "dataset": dataset, "model": model})


def flags(settings: Settings) -> list[str]:
    return [
        f"--{key}={','.join(value) if isinstance(value, list) else value}"
        for key, value in settings.items()
    ]


LARGE = Recipe("thumos14.yaml", "thumos_i3d.yaml", THUMOS14, 512, 2304, 40, Schedule(1, 3, 1), 200)
SHORT = Recipe(
    "activitynet.yaml", "anet_i3d.yaml", ACTIVITYNET, 256, 192, 160, Schedule(1, 3, 1), 1600
)
POOLING = replace(LARGE, ours="thumos14-pooling.yaml")
SMALL = replace(LARGE, source=replace(THUMOS14, channels=64), width=64, schedule=Schedule(1, 4, 4))
