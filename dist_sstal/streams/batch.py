"""What one rank gets for one step. Every shape is fixed, and the first axis counts rows."""

from typing import NamedTuple

from torch import Tensor
from torch.utils._pytree import tree_map_only

from dist_sstal.augment.noise import Noise
from dist_sstal.augment.views import View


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
    labels: Instances  # of the labelled rows, in positions of the stored row
    background: Tensor  # [labelled rows, time, channels], or no time without VBA
    background_share: Tensor  # [labelled rows, time]
    scenes: Tensor  # [rows, crop numbers, channels], or no numbers unless scenes are swapped
    teacher_views: list[View]  # of the unlabelled rows


def take[Parts](parts: Parts, rows: slice) -> Parts:
    return tree_map_only(Tensor, lambda tensor: tensor[rows], parts)
