"""A loss term of your own. In this folder, run:

dist-sstal train --out ../runs/agree --loss.terms mean_teacher:Agreement
"""

from torch import Tensor

import dist_sstal


class Agreement(dist_sstal.LossTerm):
    """At unlabelled points, the student's scores should equal the teacher's."""

    name = "agreement"
    labeled, unlabeled = 0.0, 0.5

    def __call__(self, lesson: dist_sstal.Lesson) -> Tensor:
        return (lesson.prediction.logits.sigmoid() - lesson.teacher_scores).square().sum(-1)
