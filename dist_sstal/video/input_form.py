"""The pictures that a backbone expects: their sides, and how their colours are scaled."""

import math
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

_USUAL_SIDE = 224
_TEST_COLOUR = (200, 40, 120)


class InputForm(NamedTuple):
    """Channel `c` of the input is `(colour[order[c]] - mean[c]) / deviation[c]`, from 0 to 1."""

    shape: tuple[int, int]
    mean: list[float]
    deviation: list[float]
    order: tuple[int, ...] = (0, 1, 2)

    def is_like(self, other: InputForm) -> bool:
        pairs = (self.mean, other.mean), (self.deviation, other.deviation)
        scaled_alike = all(np.allclose(*pair, atol=1e-5) for pair in pairs)
        return scaled_alike and (self.shape, self.order) == (other.shape, other.order)


def stated_form(settings: dict[str, Any]) -> InputForm:
    """What the usual keys of a `preprocessor_config.json` say: all that version 1 goes by."""
    side = _shape(settings.get("crop_size") or settings.get("size"))[0]
    if not settings.get("do_normalize", True):
        return InputForm((side, side), [0.0] * 3, [1.0] * 3)
    return InputForm((side, side), settings["image_mean"], settings["image_std"])


def measured_form(processor: Any, settings: dict[str, Any]) -> InputForm:
    """What the backbone's own processor does, found by showing it plain colours.

    Frames do not pass through it, since it would crop them and resize them a second time.
    """
    if timm := getattr(processor, "data_config", None):
        shape = timm["input_size"][1:]
    else:
        cropped = getattr(processor, "do_center_crop", None) is not False
        shape = _shape((cropped and settings.get("crop_size")) or settings.get("size"))

    def processed(colour: tuple[int, int, int]) -> np.ndarray:
        pixels = processor(Image.new("RGB", shape[::-1], colour), return_tensors="pt").pixel_values
        return pixels[..., pixels.shape[-2] // 2, pixels.shape[-1] // 2].reshape(3).double().numpy()

    black, *primaries = map(processed, [(0, 0, 0), (255, 0, 0), (0, 255, 0), (0, 0, 255)])
    gains = np.array(primaries) - black
    order, gain = abs(gains).argmax(0), gains.sum(0)
    expected = black + gain * np.take(_TEST_COLOUR, order) / 255
    if not (abs(processed(_TEST_COLOUR) - expected) < 1e-3 * abs(gain)).all():
        raise ValueError("its processor does more than scale each colour")
    return InputForm(tuple(shape), [*-black / gain], [*1 / gain], tuple(order.tolist()))


def whole_patches(aspect: float, size: int, patch: int) -> tuple[int, int]:
    """The height and width, `aspect` times as wide as high, with about `size` squared pixels."""
    across = size / patch
    stretch = np.clip(math.sqrt(aspect), 1 / across, across)
    return patch * max(1, round(across / stretch)), patch * max(1, round(across * stretch))


def _shape(size: int | dict[str, int] | None) -> tuple[int, int]:
    if not isinstance(size, dict):
        return size or _USUAL_SIDE, size or _USUAL_SIDE
    height = size.get("height") or size["shortest_edge"]
    return height, size.get("width") or height
