"""The weights that a new run starts from: random ones, or with `--init` those of a model."""

from pathlib import Path

import torch

from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError
from dist_sstal.model.model_file import ModelCard, Weights, load_model
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.survey import Survey

_CLASS_AXES = {"classifier.output.weight": 1, "classifier.output.bias": 0}
_FREE = ("model.drop_path", "model.class_agnostic")


def inherited_settings(data: PackedData, given: Settings, saved: Settings | None) -> Settings:
    """`given`, with the architecture of its `init` model, which a resumed run needs no more."""
    if saved:
        return {k: v for k, v in saved.items() if k == "init" or k.startswith("model.")} | given
    path = Path(given["init"])
    card, _ = load_model(path)
    card.check_fits(data)
    inherited = {f"model.{key}": value for key, value in card.model.model_dump().items()}
    asked = Config.of(given).settings()
    for key, value in inherited.items():
        if key in given and key not in _FREE and asked[key] != value:
            raise UserError(f"{key} is {asked[key]}, but {value} in --init {path}. Leave it out.")
    return inherited | given


def initial_weights(card: ModelCard, survey: Survey, config: Config) -> Weights:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(config.seed)
        weights = card.build().state_dict()
    if config.init:
        return _carried_over(Path(config.init), weights, card.classes)
    if card.model.standardize:
        mean, deviation = (torch.from_numpy(x).float() for x in survey.channel_statistics)
        weights |= {"mean": mean, "deviation": deviation}
    return weights


def _carried_over(path: Path, fresh: Weights, classes: list[str]) -> Weights:
    """Everything from the model, except that a class new to it starts afresh."""
    card, detector = load_model(path)
    weights = detector.state_dict()
    for key, axis in _CLASS_AXES.items():
        for number, name in enumerate(classes):
            if name in card.classes:
                known = weights[key].select(axis, card.classes.index(name))
                fresh[key].select(axis, number).copy_(known)
        weights[key] = fresh[key]
    return weights
