"""One training step. The method's part of it (teacher, rank, gather, filter) is in `methods/`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dist_sstal.augment.background import mix_background
from dist_sstal.augment.noise import perturb
from dist_sstal.cluster import collectives
from dist_sstal.config import Config
from dist_sstal.losses.contract import Lesson
from dist_sstal.methods.contract import Method, Teaching
from dist_sstal.model.head.points import Points
from dist_sstal.pseudo.teacher import Unlabeled
from dist_sstal.streams.batch import Batch, Supervision, take
from dist_sstal.training.engines import Engines
from dist_sstal.training.objective import Objective
from dist_sstal.training.schedule import Rates
from dist_sstal.training.supervision import Syllabus, syllabus


class Outcome(NamedTuple):
    """What a step leaves on the device, to be read only when it is logged."""

    losses: Tensor  # [terms, 2] this rank's share, at labelled and at unlabelled points
    teaching: Teaching | None


class Step(nn.Module):
    """Its buffers are the state that a checkpoint needs besides weights and cursors."""

    positives: Tensor
    snippets: Tensor

    def __init__(
        self, engines: Engines, method: Method, objective: Objective, classes: int, config: Config
    ) -> None:
        super().__init__()
        self.engines, self.method, self.objective = engines, method, objective
        self.classes, self.config = classes, config
        self.register_buffer("positives", torch.zeros(()))
        self.register_buffer("snippets", torch.zeros((), dtype=torch.int64))

    def forward(self, batch: Batch, rates: Rates) -> Outcome:
        config, engines = self.config, self.engines
        mixed = mix_background(batch.features, batch.background, batch.background_share)
        features = engines.standardize(mixed)

        # The teacher
        teaching = self._teach(features, batch) if batch.teacher_views else None
        points = Points.of(batch.view.crop, config.model.pyramid)
        taught = syllabus(batch, teaching, points, self.classes, config)
        self._count(batch, taught, rates)

        # The student, and the update
        shown = perturb(features, batch.view, batch.noise, batch.scenes, config.augment)
        losses = []
        for rows in engines.micro_batches(len(features)):
            prediction = engines.student(
                shown[rows], batch.view.crop[rows], batch.noise.gates[rows]
            )
            targets, scores, kinds = take(taught, rows)
            lesson = Lesson(prediction, targets, scores, points._replace(crop=points.crop[rows]))
            losses.append(self.objective(lesson, kinds, bool(teaching)) / self.positives)
            engines.update_student(losses[-1].sum(), rates)
        engines.update_teacher(rates)
        return Outcome(torch.stack(losses).detach().sum(0), teaching)

    def _teach(self, features: Tensor, batch: Batch) -> Teaching:
        rows = slice(-len(batch.teacher_views[0].crop), None)
        positions = (batch.supervision[rows] == Supervision.UNLABELED).sum(1)
        unlabeled = Unlabeled(features[rows], batch.scenes[rows], batch.teacher_views, positions)
        with torch.no_grad():
            return self.method.teach(self.engines.teacher, unlabeled)

    def _count(self, batch: Batch, taught: Syllabus, rates: Rates) -> None:
        """Losses are divided by a moving average of the labelled positives on all ranks.

        Unlabelled points share that divisor, so that few pseudo labels mean a small loss.
        """
        labeled = taught.targets.weight * taught.kinds[..., 0]
        counts = torch.stack([labeled.count_nonzero(), batch.view.crop.count_nonzero()])
        positives, snippets = collectives.all_sum(counts)
        self.positives.lerp_(positives.clamp(min=1).float(), rates.normalizer)
        self.snippets += snippets
