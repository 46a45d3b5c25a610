"""ActionFormer's weights under our names and in our layout."""

import re
from pathlib import Path

import torch
from torch import Tensor

from dist_sstal.errors import UserError, some_of
from dist_sstal.model.card import ModelCard
from dist_sstal.model.model_file import Weights, build_detector

SAME_RUN = "Give the YAML that the checkpoint was trained with."

# Applied in order, these turn the name of one of our weights into theirs.
_RENAMES = (
    (r"^embedding\.(\d)\.conv", r"backbone.embd.\1.conv"),
    (r"^embedding\.(\d)\.norm", r"backbone.embd_norm.\1"),
    (r"^backbone\.blocks\.([01])\.", r"backbone.stem.\1."),
    (r"^backbone\.blocks\.(\d+)", lambda block: f"backbone.branch.{int(block[1]) - 2}"),
    (r"attention_norm", "ln1"),
    (r"attention\.(query|key|value)\.0", r"attn.\1_conv.conv"),
    (r"attention\.(query|key|value)\.1", r"attn.\1_norm"),
    (r"attention\.(query|key|value)\.2", r"attn.\1"),
    (r"attention\.output", "attn.proj"),
    (r"attention_scale", "drop_path_attn.scale"),
    (r"mlp\.0", "ln2"),
    (r"mlp\.1", "mlp.0"),
    (r"mlp_scale", "drop_path_mlp.scale"),
    (r"expand", "conv1.conv"),
    (r"reduce", "conv2.conv"),
    (r"skip", "downsample.conv"),
    (r"^level_norms", "neck.fpn_norms"),
    (r"^classifier\.output", "cls_head.cls_head.conv"),
    (r"^regressor\.output", "reg_head.offset_head.conv"),
    (r"^classifier", "cls_head"),
    (r"^regressor", "reg_head"),
    (r"hidden\.(\d)\.conv", r"head.\1.conv"),
    (r"hidden\.(\d)\.norm", r"norm.\1"),
)


def converted_weights(theirs: Weights, card: ModelCard, path: Path) -> Weights:
    def take(name: str, shape: torch.Size) -> Tensor:
        if name.endswith(("attn.scale", "mlp.scale")) and not card.model.drop_path:
            return torch.ones(shape)  # their branches are scaled only along with drop-path
        if name not in theirs:
            raise UserError(f"{path} has no {name}. {SAME_RUN}")
        value = theirs.pop(name)
        if not value.isfinite().all():
            raise UserError(f"{path}: {name} is not finite. Give an earlier checkpoint.")
        moved = value.movedim(-1, 0) if len(shape) == 3 == value.dim() else value  # taps first
        if moved.squeeze().shape != tuple(size for size in shape if size != 1):
            raise UserError(f"{path}: {name} has the wrong shape, {[*value.shape]}. {SAME_RUN}")
        return moved.reshape(shape).clone(memory_format=torch.contiguous_format)

    with torch.device("meta"):
        shapes = {name: value.shape for name, value in build_detector(card).named_parameters()}
    levels = range(shapes.pop("level_scales")[0])
    ours = {name: take(_their_name(name), shape) for name, shape in shapes.items()}
    scales = [take(f"reg_head.scale.{level}.scale", torch.Size()) for level in levels]
    if theirs:
        raise UserError(f"{path} also holds {some_of(sorted(theirs), 3)}. {SAME_RUN}")
    unchanged = {"mean": torch.zeros(card.channels), "deviation": torch.ones(card.channels)}
    return ours | unchanged | {"level_scales": torch.stack(scales)}


def _their_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name
