"""Small detectors in which every weight matters, and rows to feed them."""

import torch

from dist_sstal.config import AS_ACTIONFORMER, Decode, Model
from dist_sstal.model.card import ModelCard

CHANNELS = 5
ARCHITECTURES = {
    "transformer": {},
    "cnn": {"backbone": "cnn"},
    "maxpool": {"backbone": "maxpool"},
    "unet": {"backbone": "unet", "head": "shared", "finest_level": 1, "centering": 16},
    "global": {"positions": True, "global_last_level": True},
}


def decoding(**settings):
    plain = {"speeds": [1], "leveling": False, "sigma": 0.5}
    return Decode(**plain | {"candidates": 2000, "detections": 200, "span": None} | settings)


def small_card(decode=None, **model):
    return ModelCard(
        model=Model(
            **AS_ACTIONFORMER
            | {"backbone": "transformer", "width": 16, "levels": 3, "heads": 2, "window": 5}
            | model
        ),
        decode=decode or decoding(),
        channels=CHANNELS,
        classes=["a", "b", "c"],
        stride=4,
        window=16,
        fps=30,
    )


@torch.no_grad()
def stirred(module):
    """Fresh biases are 0 and branch scales 1e-4, which would hide most mistakes."""
    for name, parameter in module.named_parameters():
        if parameter.squeeze().dim() <= 1:
            parameter.copy_(0.3 * torch.randn_like(parameter) + (0.2 if "bias" in name else 1))
        if name in ("regressor.output.bias", "reg_head.offset_head.conv.bias"):
            parameter += 2  # or the ReLU would leave most segments empty
    return module


def crop_of(time, *spans):
    """One row's crop numbers, from each video's (start, length)."""
    crop = torch.zeros(time, dtype=torch.int64)
    for number, (start, length) in enumerate(spans, 1):
        crop[start : start + length] = number
    return crop
