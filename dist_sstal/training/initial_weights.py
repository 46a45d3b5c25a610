"""The weights that a new run starts from: random ones, or with `--init` those of a model."""

from pathlib import Path

import numpy as np
import torch

from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError, some_of
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.model.card import ModelCard
from dist_sstal.model.detector import Detector
from dist_sstal.model.model_file import build_detector, read_model
from dist_sstal.store.cautions import scored_videos
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.survey import Survey

_FREE = ("model.drop_path", "model.class_agnostic")


def inherited_settings(data: PackedData, given: Settings) -> Settings:
    """`given`, with the architecture of its `init` model."""
    path = Path(given["init"])
    card, _ = read_model(path)
    card.check_fits(data)
    scored = scored_videos(data.index)
    known = np.array(card.labeled_checksums, data.index.checksum.dtype)
    if seen := [data.ids[v] for v in scored[np.isin(data.index.checksum[scored], known)]]:
        raise UserError(
            f"--init {path} learned the labels of {some_of(seen)}, which this run would be scored "
            "on. Start from another model, or pack the data with other evaluation videos."
        )
    inherited = {f"model.{key}": value for key, value in card.model.model_dump().items()}
    asked = Config.of(given).settings()
    for key, value in inherited.items():
        if key in given and key not in _FREE and asked[key] != value and not _own_code(key, value):
            raise UserError(f"{key} is {asked[key]}, but {value} in --init {path}. Leave it out.")
    return inherited | given


def initial_detector(
    card: ModelCard, backbone: type[Backbone], survey: Survey, config: Config
) -> Detector:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        detector = build_detector(card, None, backbone)
    if config.init:
        known, weights = read_model(Path(config.init))
        number = {name: place for place, name in enumerate(known.classes)}
        shared = {n: number[name] for n, name in enumerate(card.classes) if name in number}
        detector.inherit(build_detector(known, weights, backbone), shared)
    elif card.model.standardize:
        mean, deviation = (torch.from_numpy(x).float() for x in survey.channel_statistics)
        detector.mean, detector.deviation = mean, deviation
    return detector


def _own_code(key: str, value: object) -> bool:
    """A user's backbone may have moved to another module since."""
    return key == "model.backbone" and ":" in str(value)
