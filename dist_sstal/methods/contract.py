"""What a method must do."""

from typing import NamedTuple

from torch import Tensor, nn

from dist_sstal.config import Config
from dist_sstal.losses.classification import Classification
from dist_sstal.losses.contract import LossTerm
from dist_sstal.losses.regression import Regression
from dist_sstal.pseudo.teacher import Teacher, Unlabeled
from dist_sstal.streams.batch import Instances
from dist_sstal.streams.class_facts import ClassFacts


class Teaching(NamedTuple):
    """What the student should learn from the unlabelled rows."""

    labels: Instances  # in positions of the stored row
    truth: Tensor  # [rows, slots, classes] the scores to give on each label
    scores: Tensor  # [rows, points, classes] the teacher's own, on its first view
    thresholds: Tensor  # [classes] only to be logged
    inside: Tensor | None = None  # like `scores`: the actions that each point lies in


class Method(nn.Module):
    """Its buffers are saved in checkpoints. Every rank must run the same collectives in `teach`."""

    uses_unlabeled = True
    terms: tuple[type[LossTerm], ...] = (Classification, Regression)

    def __init__(self, config: Config, classes: ClassFacts) -> None:
        super().__init__()
        self.config = config

    def teach(self, teacher: Teacher, rows: Unlabeled) -> Teaching:
        """Called in each step after the burn-in."""
        raise NotImplementedError
