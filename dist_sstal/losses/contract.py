"""What a loss term gets and gives. `docs/extending.md` has a worked example."""

from typing import NamedTuple

from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.model.detector import Prediction
from dist_sstal.model.head.points import Points
from dist_sstal.model.head.targets import Targets


class Lesson(NamedTuple):
    """What the student said at each point of some rows, and what it should have said."""

    prediction: Prediction
    targets: Targets  # from the true labels at labelled points, and from pseudo labels elsewhere
    teacher_scores: Tensor  # [rows, points, classes], or 0 in rows that the teacher did not see
    points: Points


class LossTerm:
    """A subclass sets `name` and defines `__call__`. `metrics.jsonl` shows it as `NAME_loss`."""

    name: str
    labeled: float = 1.0  # its weight at labelled points
    unlabeled: float = 1.0  # and at unlabelled ones, where `npl.weight` multiplies it

    def __init__(self, config: Config) -> None:
        self.config = config

    def __call__(self, lesson: Lesson) -> Tensor:
        """`[rows, points]`: the loss at each point. Padding and ignored points do not count."""
        raise NotImplementedError
