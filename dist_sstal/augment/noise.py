"""The student's strong augmentation. The host draws the noise, and the device applies it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.augment.scenes import without_scenes
from dist_sstal.augment.views import Replay, at_positions, show
from dist_sstal.config import Augment, Config
from dist_sstal.streams.batch import Batch, Noise

MASK_SPAN = 4  # rows hidden at a time


def draw_noise(
    random: np.random.Generator,
    recipe: Config,
    replays: Sequence[Replay],
    offset: np.ndarray,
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
    survives = random.random((model.blocks, 2)) >= model.drop_path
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


def mix_background(batch: Batch, config: Augment) -> Tensor:
    """VBA: `λ·x + (1 - λ)·b` on labelled crops, with `b` the background of another video."""
    if not config.vba:
        return batch.features
    labeled = len(batch.background)
    mixed = batch.features.to(torch.float32, copy=True)
    mixed[:labeled].lerp_(batch.background.float(), batch.background_share.unsqueeze(-1))
    return mixed


def perturb(x: Tensor, batch: Batch, config: Augment) -> Tensor:
    """The student's view of the standardised rows `x`."""
    noise = batch.noise
    if config.warp or config.flip:
        x = show(x, batch.view)
    if config.crossover:
        x = x.lerp(at_positions(x, noise.donor), noise.crossed.unsqueeze(1))
    if config.shift:
        padded = F.pad(x * (batch.view.crop > 0).unsqueeze(-1), (0, 0, 1, 1))
        shift = noise.shift.unsqueeze(1)
        x = x * (1 - shift.abs())
        x.addcmul_(padded[:, :-2], shift.relu()).addcmul_(padded[:, 2:], (-shift).relu())
    x = without_scenes(x, batch.view.crop, batch.scenes * noise.harsh[:, None, None])
    if config.echo:
        x = x.addcmul(at_positions(x, noise.donor), noise.echo[:, None, None])
    if config.drop or config.gain:
        x = x * noise.gain.unsqueeze(1)
    if config.offset:
        x = x + (noise.offset * (noise.gain > 0)).unsqueeze(1)
    if config.mask:
        x = x * noise.visible.unsqueeze(-1)
    return x
