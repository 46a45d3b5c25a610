"""Every point says which actions it lies in.

Only a few points near an action's centre are taught to find it. This term lets all the others
teach the backbone too, which matters most where labels are few.
"""

import torch.nn.functional as F
from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.losses.contract import Lesson, LossTerm


class Inside(LossTerm):
    name = "inside"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self.labeled = self.unlabeled = config.loss.inside_weight

    def __call__(self, lesson: Lesson) -> Tensor:
        logits, truth = lesson.prediction.inside, lesson.targets.inside
        assert logits is not None and truth is not None
        return F.binary_cross_entropy_with_logits(logits, truth, reduction="none").sum(-1)
