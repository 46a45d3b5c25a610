"""What one rank gets for one step. Every shape is fixed, and the first axis counts rows."""

from typing import NamedTuple

from torch import Tensor
from torch.utils._pytree import tree_map_only


class Instances(NamedTuple):
    """A fixed number of slots per row. A slot that has no weight and is not ignored is empty."""

    segments: Tensor  # [rows, slots, 2]
    classes: Tensor  # [rows, slots]
    weight: Tensor  # [rows, slots]
    ignored: Tensor  # [rows, slots] taught neither as its class nor as background


class View(NamedTuple):
    """The crops of a row at other speeds or reversed. Position `t` spans `t - 0.5` to `t + 0.5`."""

    crop: Tensor  # [rows, time] numbers the crops from 1; 0 on padding
    extent: Tensor  # [rows, time, 2] the span of each position's crop
    to_source: Tensor  # [rows, time, 2] where each position's span lies in the stored row
    from_source: Tensor  # [rows, time, 2] and the other way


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
    gates: Tensor  # [rows, blocks, 2] drop-path factors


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
