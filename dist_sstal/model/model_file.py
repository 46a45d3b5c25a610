"""`model.safetensors`: the weights, and in its header all else that prediction needs."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import orjson
import safetensors
import safetensors.torch
import torch
from torch import Tensor

from dist_sstal.errors import UserError
from dist_sstal.files import write_whole
from dist_sstal.migrations.models import upgraded_card, upgraded_weights
from dist_sstal.model import FILE_NAME
from dist_sstal.model.backbones import BUILT_IN, find_backbone
from dist_sstal.model.card import FORMAT_VERSION, ModelCard
from dist_sstal.model.detector import Detector
from dist_sstal.plugins import Plugin, name_of

_HEADER_KEY = "dist_sstal"
Weights = dict[str, Tensor]


def build_detector(
    card: ModelCard, weights: Mapping[str, Tensor] | None = None, backbone: Plugin | None = None
) -> Detector:
    """A detector with `weights`, which it takes over, or else freshly initialised.

    Code that a card names is never imported: a user's own `backbone` must be given.
    """
    if backbone is None and card.model.backbone not in BUILT_IN:
        raise UserError(
            f"The model's backbone is {card.model.backbone}, which is not built in. "
            "If you trust that code, name it again with --backbone MODULE:CLASS."
        )
    kind = find_backbone(backbone or card.model.backbone, "--backbone")
    # Weights that are about to be replaced need no memory, but a user's backbone may hold others.
    unborn = weights is not None and kind in BUILT_IN.values()
    with torch.device("meta") if unborn else nullcontext():
        detector = Detector(card.model, card.channels, len(card.classes), kind)
    if weights is not None:
        try:
            detector.load_state_dict(weights, assign=True)
        except RuntimeError as error:
            cause = str(error).split("\n")[1].strip()
            raise UserError(
                f"The weights do not fit the backbone {name_of(backbone or card.model.backbone)}: "
                f"{cause:.200} Use the code that the model was trained with."
            ) from error
    return detector


def save_model(path: Path, card: ModelCard, weights: Mapping[str, Tensor]) -> None:
    header = {_HEADER_KEY: card.model_dump_json()}
    write_whole(path, safetensors.torch.save(dict(weights), header))


def load_model(path: Path, backbone: Plugin | None = None) -> tuple[ModelCard, Detector]:
    """Open a model file, or the one in a run folder."""
    card, weights = read_model(path)
    if backbone and card.model.backbone in BUILT_IN and backbone != card.model.backbone:
        raise UserError(f"{path} has the built-in backbone {card.model.backbone}. Name no other.")
    try:
        return card, build_detector(card, weights, backbone)
    except UserError as error:
        if card.model.backbone in BUILT_IN:
            raise _damaged(path) from error
        raise


def read_model(path: Path) -> tuple[ModelCard, Weights]:
    """What a model file holds, in today's format. This needs none of the model's code."""
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"There is no model at {path}. Name a finished run or its {FILE_NAME}.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            fields = orjson.loads(file.metadata()[_HEADER_KEY])
        if (version := fields["version"]) > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer dist-sstal. Upgrade to read it.")
        card = ModelCard.model_validate(upgraded_card(fields))
        return card, upgraded_weights(safetensors.torch.load_file(path), version)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged or not a dist-sstal model. Name the {FILE_NAME} of a run.")
