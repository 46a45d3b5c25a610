"""One training step: teacher, rank, gather, filter, student, update."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dist_sstal.augment.background import mix_background
from dist_sstal.augment.noise import perturb
from dist_sstal.augment.views import carry
from dist_sstal.cluster import collectives
from dist_sstal.config import Config
from dist_sstal.model.detector import Prediction
from dist_sstal.model.head.losses import distance_iou_loss, focal_loss
from dist_sstal.model.head.points import Points
from dist_sstal.model.head.targets import Targets, assign, one_hot
from dist_sstal.pseudo.consistency import consistency_loss
from dist_sstal.pseudo.filter import keep, thresholds
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import rank
from dist_sstal.pseudo.teacher import propose
from dist_sstal.streams.batch import Batch, Instances, take
from dist_sstal.streams.survey import Survey
from dist_sstal.training.engines import Engines
from dist_sstal.training.schedule import Rates

LOSSES = ("classification", "regression", "consistency")


class Outcome(NamedTuple):
    """What a step leaves on the device, to be read only when it is logged."""

    losses: Tensor  # [rows, len(LOSSES)] this rank's share of the loss
    pseudo: Instances | None
    thresholds: Tensor | None


class Step(nn.Module):
    """Its buffers are the state that a checkpoint needs besides weights and cursors."""

    positives: Tensor
    snippets: Tensor
    class_rates: Tensor
    coexisting: Tensor

    def __init__(self, engines: Engines, survey: Survey, config: Config) -> None:
        super().__init__()
        self.engines, self.config = engines, config
        self.bank = Bank(config.npl.bank_steps, config.batch.unlabeled, config.batch.instances)
        self.register_buffer("positives", torch.zeros(()))
        self.register_buffer("snippets", torch.zeros((), dtype=torch.int64))
        rates = torch.from_numpy(survey.class_rates_in_rows(config)).float()
        self.register_buffer("class_rates", rates, persistent=False)
        self.register_buffer("coexisting", torch.from_numpy(survey.coexisting), persistent=False)

    def forward(self, batch: Batch, rates: Rates) -> Outcome:
        config, engines = self.config, self.engines
        features = engines.standardize(
            mix_background(batch.features, batch.background, batch.background_share)
        )
        labels, labeled = batch.labels, len(batch.labels.weight)
        truth = one_hot(labels.classes, len(self.class_rates))
        pseudo = bars = None

        if views := batch.teacher_views:
            unlabeled = features[labeled:], batch.scenes[labeled:]
            candidates = propose(engines.teacher, *unlabeled, views, config)
            ranked = rank(candidates, self.coexisting, config.batch.instances, config.npl)
            self.bank.gather(ranked, (views[0].crop > 0).sum(1) * config.npl.speeds[0])
            bars = thresholds(self.bank, self.class_rates, config.npl)
            pseudo, taught = keep(ranked, bars, self.coexisting, config.npl)
            labels = Instances(*map(torch.cat, zip(labels, pseudo, strict=True)))
            truth = torch.cat([truth, taught])

        inputs = (
            perturb(features, batch.view, batch.noise, batch.scenes, config.augment),
            batch.view.crop,
            batch.noise.gates,
        )
        targets = self._targets(batch, labels, truth)
        weights = self._loss_weights(batch, targets, rates)
        losses = []
        for rows in engines.micro_batches(len(features)):
            prediction = engines.student(*take(inputs, rows))
            losses.append(self._losses(prediction, take(targets, rows)) * weights[rows])
            engines.update_student(losses[-1].sum(), rates)
        engines.update_teacher(rates)
        return Outcome(torch.cat(losses).detach(), pseudo, bars)

    def _targets(self, batch: Batch, labels: Instances, truth: Tensor) -> Targets:
        levels, radius = self.config.model.levels, self.config.loss.center_radius
        shown = labels._replace(segments=carry(labels.segments, batch.view.from_source))
        points = Points.of(batch.view.crop, levels)
        return assign(points, shown, len(self.class_rates), levels, radius, truth)

    def _losses(self, prediction: Prediction, targets: Targets) -> Tensor:
        losses = (
            focal_loss(prediction.logits, targets, self.config.loss.label_smoothing),
            distance_iou_loss(prediction.segments, targets),
            consistency_loss(prediction.segments, targets, self.config.batch.instances),
        )
        return torch.stack(losses, 1)

    def _loss_weights(self, batch: Batch, targets: Targets, rates: Rates) -> Tensor:
        """Divide by a moving average of the labelled positives on all ranks.

        Unlabelled rows share that divisor, so that few pseudo labels mean a small loss.
        """
        config, labeled = self.config, len(batch.labels.weight)
        counts = torch.stack(
            [targets.weight[:labeled].count_nonzero(), batch.view.crop.count_nonzero()]
        )
        positives, snippets = collectives.all_sum(counts)
        self.positives.lerp_(positives.clamp(min=1).float(), rates.normalizer)
        self.snippets += snippets

        weights = self.positives.new_ones(len(targets.weight), len(LOSSES))
        weights[:, 1].fill_(config.loss.regression_weight)
        weights[labeled:, 1] *= config.npl.regression
        weights[:labeled, 2].fill_(0)
        weights[labeled:, 2].fill_(config.npl.consistency)
        weights[labeled:] *= config.npl.weight * config.batch.labeled / config.batch.unlabeled
        return weights / self.positives
