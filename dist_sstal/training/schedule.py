"""Everything that changes with the step, as a function of the step alone."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from dist_sstal.config import Config

NORMALIZER_DECAY = 0.9


class Rates(NamedTuple):
    """Tensors, so that a recorded CUDA graph can be fed new values."""

    learning: Tensor
    teacher: Tensor  # how far the teacher moves towards the student
    normalizer: Tensor  # how far the average of positives moves towards this step's count


def rates_at(step: int, config: Config) -> Rates:
    optimizer = config.optimizer
    decay_from = optimizer.warmup + optimizer.hold
    if step <= optimizer.warmup:
        share = step / optimizer.warmup
    else:
        progress = max(0, step - 1 - decay_from) / max(1, config.steps - decay_from)
        share = (1 + math.cos(math.pi * progress)) / 2
    values = (
        optimizer.learning_rate * share,
        max(1 - optimizer.teacher_decay, 9 / (step + 8)),  # forget the random start quickly
        max(1 - NORMALIZER_DECAY, 1 / step),
    )
    return Rates(*(torch.tensor(value) for value in values))
