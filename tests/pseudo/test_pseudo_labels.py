import math

import numpy as np
import pytest
import torch

from dist_sstal.config import Npl
from dist_sstal.losses.consistency import consistency_loss
from dist_sstal.model.decoding import Candidates
from dist_sstal.model.head.targets import Targets
from dist_sstal.pseudo.filter import keep, thresholds
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import SPREAD_PENALTY, Ranked, Relations, rank

NEVER, OTHERS = torch.zeros(2, 2, dtype=torch.bool), ~torch.eye(2, dtype=torch.bool)
APART, OVERLAPPING, TWINS = (
    Relations(NEVER, NEVER),
    Relations(OTHERS, NEVER),
    Relations(OTHERS, OTHERS),
)


def rank_row(rows, relations=APART, **config):
    """Rank one row of (start, end, class, score)."""
    table = torch.tensor([rows], dtype=torch.float32)
    classes = table[..., 2].long()
    candidates = Candidates(table[..., :2], classes, table[..., 3], classes)
    return rank(candidates, relations, len(rows), Npl(**config))


def ranked(*arguments, **config):
    found = rank_row(*arguments, **config)
    columns = (*found.segments.unbind(-1), found.classes, found.quality)
    return [pytest.approx(row, abs=1e-5) for row in torch.stack(columns, -1)[0].tolist() if row[3]]


def test_a_label_is_the_mean_of_those_that_agree_and_their_spread_lowers_it():
    rows = [(10, 30, 0, 0.8), (12, 28, 0, 0.8), (50, 60, 0, 0.5)]
    doubted = 0.8 * math.exp(-SPREAD_PENALTY * 1 / 18)
    assert ranked(rows) == [[11, 29, 0, doubted], [50, 60, 0, 0.5]]
    assert ranked(rows, rank=False) == [[10, 30, 0, 0.8], [50, 60, 0, 0.5]]


def test_classes_compete_for_a_span_unless_they_were_seen_together():
    rows = [(10, 30, 0, 0.8), (10, 30, 1, 0.6), (12, 16, 0, 0.4)]
    assert ranked(rows) == [[10, 30, 0, 0.8]]
    assert ranked(rows, TWINS) == [[10, 30, 0, 0.8], [10, 30, 1, 0.6]]
    assert ranked(rows, Relations(~OTHERS, NEVER)) == [[10, 30, 0, 0.8], [12, 16, 0, 0.4]]


def test_classes_that_overlap_by_chance_compete_only_for_the_very_same_span():
    rows = [(10, 30, 0, 0.8), (10, 30, 1, 0.7), (16, 36, 1, 0.6)]
    assert ranked(rows, OVERLAPPING, rank=False) == [[10, 30, 0, 0.8], [16, 36, 1, 0.6]]
    labels = rank_row([rows[0], rows[2]], OVERLAPPING)
    truth = keep(labels, torch.tensor([0.4, 0.3]), OVERLAPPING, Npl()).truth
    assert truth.flatten().tolist() == pytest.approx([64 / 65, 0, 0, 64 / 65])


def test_a_beaten_candidate_beats_nobody():
    rows = [(0, 10, 0, 0.9), (4, 30, 1, 0.8), (20, 30, 0, 0.7)]
    assert ranked(rows) == [[0, 10, 0, 0.9], [20, 30, 0, 0.7]]


def bank_of(*steps, keeps=5):
    """A bank fed with steps of (classes, qualities), each from one row of 100 positions."""
    bank = Bank(keeps, 1, len(steps[0][0]))
    for classes, quality in steps:
        quality = torch.tensor([quality], dtype=torch.float32)
        bank.gather(
            Ranked(None, torch.tensor([classes]), quality, quality, None, None), torch.tensor([100])
        )
    return bank


def test_top_k_starves_a_weak_class_that_the_per_class_filter_keeps():
    classes, quality = [0, 0, 0, 0, 1, 1], [0.9, 0.8, 0.7, 0.6, 0.4, 0.2]
    bank, rates = bank_of((classes, quality)), torch.tensor([0.02, 0.01])
    labels = rank_row(
        [(n, n + 1, *pair) for n, pair in enumerate(zip(classes, quality, strict=True))]
    )

    def kept(**settings):
        config = Npl(quota=1, soft=False, **settings)
        bars = thresholds(bank, rates, config)
        return keep(labels, bars, APART, config).instances.weight[0].tolist()

    assert kept() == [1, 1, 0, 0, 1, 0]
    assert kept(filter="top_k") == [1, 1, 1, 0, 0, 0]
    assert kept(filter="threshold", threshold=0.5) == [1, 1, 1, 1, 0, 0]
    assert kept(floor=0.5) == [1, 1, 0, 0, 0, 0]
    assert kept(reweight=True) == pytest.approx([0.9, 0.8, 0, 0, 0.4, 0])


def test_a_quota_is_not_filled_with_noise():
    bank = bank_of(([0] * 8, [0.9, 0.8, 0.8, 0.7, 0.2, 0.2, 0.15, 0.15]))
    assert thresholds(bank, torch.tensor([0.08]), Npl(quota=1)).tolist() == pytest.approx([0.4])


def test_soft_labels_follow_the_margin_and_are_shared_among_rivals():
    rows = [(0, 9, 0, 0.8), (20, 29, 0, 0.4), (20, 29, 1, 0.2), (40, 49, 0, 0.2)]
    kept, truth = keep(rank_row(rows), torch.tensor([0.4, 0.4]), APART, Npl())
    assert kept.weight.tolist() == [[1, 1, 0, 0]]
    assert truth[0, :2].flatten().tolist() == pytest.approx([64 / 65, 0, 2 / 3 * 0.8, 2 / 3 * 0.2])


@pytest.mark.parametrize(("soft", "score"), [(True, 64 / 65), (False, 1)])
def test_classes_seen_together_are_both_taught_by_either_label(soft, score):
    together = TWINS
    labels = rank_row([(0, 50, 0, 0.8), (0, 51, 1, 0.6)], together)
    truth = keep(labels, torch.tensor([0.4, 0.3]), together, Npl(soft=soft)).truth
    assert truth.flatten().tolist() == pytest.approx([score] * 4)


@pytest.mark.parametrize("seed", range(5))
def test_thresholds_are_the_quota_th_best_of_the_last_steps(seed):
    random = np.random.default_rng(seed)
    steps = [
        (random.integers(3, size=9).tolist(), random.uniform(0.6, 1, 9).tolist()) for _ in range(7)
    ]
    quotas = random.integers(1, 6, 3)
    recent = [pair for step in steps[-5:] for pair in zip(*step, strict=True)]
    expected = [
        sorted((q for c, q in recent if c == label), reverse=True)[quota - 1]
        for label, quota in enumerate(quotas)
    ]
    found = thresholds(bank_of(*steps), torch.tensor(quotas / 500).float(), Npl(quota=1))
    assert found.tolist() == pytest.approx(expected)


def test_consistency_punishes_disagreement_but_not_a_shared_error():
    truth = torch.tensor([[[0.0, 10], [0, 10], [20, 40], [20, 40], [0, 10]]])
    weight, slot = torch.tensor([[1.0, 1, 1, 1, 0]]), torch.tensor([[0, 0, 1, 1, 0]])
    predicted = torch.tensor([[[1.0, 10], [-1, 14], [25, 45], [25, 45], [99, 999]]])
    loss = consistency_loss(predicted, Targets(None, None, truth, weight, slot), slots=3)
    assert loss[0].tolist() == pytest.approx([(1 + 2) / 10] * 2 + [0] * 3)
