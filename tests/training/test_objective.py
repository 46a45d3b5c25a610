"""Worked answers for the weights of the loss and for the teacher's moving average."""

import itertools

import torch

from dist_sstal import Lesson
from dist_sstal.config import Config
from dist_sstal.losses.classification import Classification
from dist_sstal.losses.consistency import Consistency
from dist_sstal.losses.regression import Regression
from dist_sstal.model.head.targets import Targets
from dist_sstal.training.objective import Objective
from dist_sstal.training.schedule import rates_at
from tests.helpers import prepared, trainer_of


def test_each_term_is_weighted_apart_at_labelled_and_unlabelled_points():
    def constant(term):
        return type("Constant", (term,), {"__call__": lambda *_: torch.tensor([[1.0, 10, 100]])})

    weights = {"loss.regression_weight": 3, "npl.regression": 0.5, "npl.consistency": 0.1}
    config = Config.of(weights | {"npl.weight": 4, "batch.labeled": 2, "batch.unlabeled": 4})
    objective = Objective([*map(constant, (Classification, Regression, Consistency))], config)
    kinds = torch.tensor([[[1.0, 0], [0, 1], [0, 0]]])  # labelled, unlabelled, ignored
    lesson = Lesson(None, Targets(None, None, None, torch.zeros(1, 3), None), None, None)
    # Twice as many unlabelled rows share a weight of 4, so each has 2.
    expected = [[1, 10 * 2], [3, 10 * 2 * 3 * 0.5], [0, 10 * 2 * 0.1]]
    torch.testing.assert_close(objective(lesson, kinds, True), torch.tensor(expected))


def test_the_teacher_is_the_students_moving_average(tiny_data):
    survey, config = prepared(tiny_data, {"labeled": "0.4", "optimizer.teacher_decay": 0.2})
    trainer = trainer_of(survey, config)

    def weights(engine):
        return torch.cat([p.detach().flatten() for p in engine.parameters()])

    expected = weights(trainer.engines.teacher)
    shares = [1, 0.9, 9 / 11, 0.8, 0.8]  # 9 / (step + 8), until the decay takes over
    for loaded, share in zip(itertools.islice(trainer.loader.batches(1), 5), shares, strict=True):
        trainer.step(loaded.batch, rates_at(loaded.step, config))
        student = weights(trainer.engines.student)
        expected = (1 - share) * expected + share * student
        torch.testing.assert_close(weights(trainer.engines.teacher), expected)
    assert not torch.allclose(expected, student, atol=1e-4)
