"""What one rank gets for one step. Every shape is fixed, and the first axis counts rows."""

from enum import IntEnum
from typing import NamedTuple

from torch import Tensor
from torch.utils._pytree import tree_map_only

from dist_sstal.augment.noise import Noise
from dist_sstal.augment.views import View


class Supervision(IntEnum):
    """Who teaches a position."""

    IGNORED = 0  # nobody, as on padding
    LABELED = 1  # its labels, and where it has none it is background
    UNLABELED = 2  # the teacher


class Needs(NamedTuple):
    """What a run's backbone and method ask of its batches."""

    gap: int  # rows of padding between two crops
    branches: int  # drop-path factors for each row
    unlabeled: bool


class Instances(NamedTuple):
    """A fixed number of slots per row. A slot that has no weight and is not ignored is empty."""

    segments: Tensor  # [rows, slots, 2]
    classes: Tensor  # [rows, slots]
    weight: Tensor  # [rows, slots]
    ignored: Tensor  # [rows, slots] taught neither as its class nor as background


class Batch(NamedTuple):
    """The labelled rows, followed after the burn-in by the unlabelled ones."""

    features: Tensor  # [rows, time, channels] as stored
    view: View  # the student's
    noise: Noise
    supervision: Tensor  # [rows, time] a `Supervision` for each position of the stored row
    labels: Instances  # the true ones, in positions of the stored row
    background: Tensor  # [labelled rows, time, channels], or no time without VBA
    background_share: Tensor  # [labelled rows, time]
    scenes: Tensor  # [rows, crop numbers, channels], or no numbers unless scenes are swapped
    teacher_views: list[View]  # of the last rows: those that may have unlabelled positions


def take[Parts](parts: Parts, rows: slice) -> Parts:
    return tree_map_only(Tensor, lambda tensor: tensor[rows], parts)
