"""Testing that a backbone keeps its contract. Training does so for each that is not built in."""

import torch
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.config import AS_ACTIONFORMER, Model
from dist_sstal.errors import UserError
from dist_sstal.model.backbones import find_backbone
from dist_sstal.model.backbones.contract import Backbone
from dist_sstal.plugins import Plugin, name_of

TOLERANCE = 1e-3  # of the outputs' size
_ZERO_IT = "Call dist_sstal.zero_padding before each layer that looks along time"


def check_backbone(backbone: Plugin, width: int = 32, levels: int = 4, **settings: object) -> None:
    """Raise `UserError` if videos leak into one another, or if pieces differ from the whole.

    `settings` are further keys of the `model` section, such as `window`.
    """
    config = Model.model_validate(
        AS_ACTIONFORMER | {"width": width, "levels": levels} | settings
    ).of_backbone
    kind = find_backbone(backbone)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(0)
        if fault := _fault(_stirred(kind(config))):
            raise UserError(f"The backbone {name_of(backbone)} {fault}")


def _fault(backbone: Backbone) -> str | None:
    if not hasattr(backbone, "reach"):
        return "states no reach. Set self.reach to the rows that it sees each way."
    if backbone.reach is None and backbone.gap is None:
        return "sees whole videos, so it must tell them apart by their crop numbers. Set self.gap."
    return (
        _wrong_shape(backbone)
        or _unused_weight(backbone)
        or _far_sight(backbone)
        or _leak(backbone)
    )


def _wrong_shape(backbone: Backbone) -> str | None:
    config, time = backbone.config, 4 * backbone.config.coarsest_stride
    shapes = [list(level.shape) for level in _pyramid(backbone, _noise(backbone, time))]
    wanted = [[1, time >> level, config.width] for level in range(config.levels)]
    return None if shapes == wanted else f"returns the shapes {shapes}, and must return {wanted}."


def _unused_weight(backbone: Backbone) -> str | None:
    x = _noise(backbone, 4 * backbone.config.coarsest_stride).requires_grad_()
    torch.stack([level.sum() for level in _pyramid(backbone, x)]).sum().backward()
    unused = [n for n, p in backbone.named_parameters() if p.requires_grad and p.grad is None]
    return f"never uses its weight {unused[0]}. Remove or freeze it." if unused else None


def _far_sight(backbone: Backbone) -> str | None:
    """The outputs in a video's middle must need nothing beyond the reach."""
    if backbone.reach is None:
        return None
    stride = backbone.config.coarsest_stride
    margin = backbone.config.aligned(backbone.reach + 1)
    middle = 2 * margin + 4 * stride

    def outputs_at(x: Tensor, time: int) -> Tensor:
        return torch.cat([y[0, time >> n] for n, y in enumerate(_pyramid(backbone, x))])

    x = _noise(backbone, 2 * middle).requires_grad_()
    whole = outputs_at(x, middle)
    (gradient,) = torch.autograd.grad(whole, x, torch.randn_like(whole))
    seen = int((gradient[0].any(1).nonzero() - middle).abs().max())
    if seen > backbone.reach:
        return f"states a reach of {backbone.reach}, but sees at least {seen} rows. Raise it."
    if _differ(outputs_at(x[:, middle - margin : middle + margin], margin), whole):
        return "gives a piece of a video other outputs than the whole. Set self.reach to None."
    return None


@torch.no_grad()
def _leak(backbone: Backbone) -> str | None:
    """A video must get the same outputs alone as between two others, with the narrowest gaps."""
    config, stride = backbone.config, backbone.config.coarsest_stride
    gap = backbone.rows_between_videos
    for length in (1, 3 * stride - 1, 4 * stride):
        room, at = config.aligned(length), 2 * stride + gap
        crop = F.pad(torch.full((1, length), 2), (at, room - length + at))
        crop[:, : 2 * stride], crop[:, -2 * stride :] = 1, 3
        x = _noise(backbone, crop.shape[1]) * (crop > 0).unsqueeze(-1)
        own = slice(at, at + room)
        among, alone = _pyramid(backbone, x, crop), _pyramid(backbone, x[:, own], crop[:, own] // 2)
        for level, (one, other) in enumerate(zip(among, alone, strict=True)):
            count = -(-length // 2**level)
            if _differ(one[:, at >> level :][:, :count], other[:, :count]):
                return (
                    f"lets padding or a neighbouring video change level {level} of a video. "
                    f"{_ZERO_IT}, and raise self.gap if you set it."
                )
    return None


@torch.no_grad()
def _stirred(backbone: Backbone) -> Backbone:
    """Fresh biases and branch scales are often 0, which would hide a fault."""
    for parameter in backbone.parameters():
        if parameter.squeeze().dim() <= 1 or not parameter.any():
            parameter.add_(torch.randn_like(parameter), alpha=0.3)
    return backbone.eval()


def _pyramid(backbone: Backbone, x: Tensor, crop: Tensor | None = None) -> list[Tensor]:
    crop = torch.ones(x.shape[:2], dtype=torch.int64) if crop is None else crop
    return backbone(x, crop, torch.ones(1, backbone.branches))


def _noise(backbone: Backbone, time: int) -> Tensor:
    return torch.randn(1, time, backbone.config.width)


def _differ(one: Tensor, other: Tensor) -> bool:
    return not (one - other).abs().max() <= TOLERANCE * other.abs().max()
