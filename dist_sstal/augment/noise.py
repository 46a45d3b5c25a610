"""The student's strong augmentation. The host draws the noise, and the device applies it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.augment.scenes import without_scenes
from dist_sstal.augment.views import Replay, View, at_positions, show
from dist_sstal.config import Augment, Config

MASK_SPAN = 4  # rows hidden at a time


class Noise(NamedTuple):
    """The random draws behind the student's input."""

    shift: Tensor  # [rows, channels] -1, 0 or 1
    gain: Tensor  # [rows, channels] 0 for a dropped channel
    offset: Tensor  # [rows, channels]
    harsh: Tensor  # [rows] 0 if spared
    echo: Tensor  # [rows] how much of the donor is added
    crossed: Tensor  # [rows, channels] which channels come from the donor
    donor: Tensor  # [rows, time] another position of the same crop
    visible: Tensor  # [rows, time]
    gates: Tensor  # [rows, branches] drop-path factors


def draw_noise(
    random: np.random.Generator,
    recipe: Config,
    replays: Sequence[Replay],
    offset: np.ndarray,
    branches: int,
    labeled: bool,
) -> Noise:
    """One row's noise, as arrays."""
    config, model, row_length = recipe.augment, recipe.model, recipe.batch.row_length
    # Some signals mean something by their exact level, so show a share of the real labels on it.
    harsh = random.random() >= config.spared * labeled
    moves, dropped, crossed = random.random((3, len(offset)))
    loudness = config.gain * harsh * (random.normal(size=len(offset)) + random.normal() / 2)
    donor = np.arange(row_length)
    for at, _, shown, _ in replays if config.crossover or config.echo else ():
        donor[at : at + shown] = np.roll(donor[at : at + shown], random.integers(shown))
    visible = random.random(row_length // MASK_SPAN + 1).repeat(MASK_SPAN) >= config.mask * harsh
    survives = random.random(branches) >= model.drop_path
    draws: dict[str, Any] = {
        "shift": np.where(moves < config.shift, np.sign(moves - config.shift / 2), 0),
        "gain": (dropped >= config.drop) * np.exp(loudness),
        "offset": harsh * offset,
        "harsh": np.array(harsh),
        "echo": np.array(harsh * random.uniform(0, config.echo)),
        "crossed": crossed < config.crossover,
        "visible": visible[:row_length],
        "gates": survives / (1 - model.drop_path),
    }
    return Noise(**{k: v.astype(np.float32) for k, v in draws.items()}, donor=donor)  # type: ignore[arg-type]


def perturb(x: Tensor, view: View, noise: Noise, scenes: Tensor, config: Augment) -> Tensor:
    """The student's view of the standardised rows `x`."""
    if config.warp or config.flip:
        x = show(x, view)
    if config.crossover:
        x = x.lerp(at_positions(x, noise.donor), noise.crossed.unsqueeze(1))
    if config.shift:
        padded = F.pad(x * (view.crop > 0).unsqueeze(-1), (0, 0, 1, 1))
        shift = noise.shift.unsqueeze(1)
        x = x * (1 - shift.abs())
        x.addcmul_(padded[:, :-2], shift.relu()).addcmul_(padded[:, 2:], (-shift).relu())
    x = without_scenes(x, view.crop, scenes * noise.harsh[:, None, None])
    if config.echo:
        x = x.addcmul(at_positions(x, noise.donor), noise.echo[:, None, None])
    if config.drop or config.gain:
        x = x * noise.gain.unsqueeze(1)
    if config.offset:
        x = x + (noise.offset * (noise.gain > 0)).unsqueeze(1)
    if config.mask:
        x = x * noise.visible.unsqueeze(-1)
    return x
