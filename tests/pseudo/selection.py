"""Rank, gather and filter on made-up candidates, for this rank's share of four lanes."""

import torch

from dist_sstal.cluster import collectives
from dist_sstal.config import Npl
from dist_sstal.model.decoding import Candidates
from dist_sstal.pseudo.filter import keep, thresholds
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import Relations, rank
from dist_sstal.streams.batch import take

LANES, SLOTS, CLASSES, STEPS = 4, 16, 3, 8
BARREN_STEPS = (0, 3)  # the last two lanes, which are the second rank's, have no candidate


def select():
    """For each step, the kept labels with their weight in the last column, and the thresholds."""
    generator, config = torch.Generator().manual_seed(0), Npl(floor=0.01)
    own = collectives.own_lanes(LANES)
    apart = Relations(*torch.zeros(2, CLASSES, CLASSES, dtype=torch.bool))
    bank, steps = Bank(5, LANES, SLOTS), []
    for step in range(STEPS):
        start, length, scores = torch.rand(3, LANES, 60, generator=generator)
        if step in BARREN_STEPS:
            scores[2:] = 0
        segments = torch.stack([200 * start, 200 * start + 4 + 20 * length], -1)
        classes = torch.randint(CLASSES, scores.shape, generator=generator)
        candidates = take(
            Candidates(segments, classes, scores, classes), slice(own.start, own.stop)
        )
        ranked = rank(candidates, apart, SLOTS, config)
        bank.gather(ranked, torch.full((len(own),), 200))
        bars = thresholds(bank, torch.tensor([0.015, 0.005, 0.002]), config)
        kept, truth = keep(ranked, bars, apart, config)
        steps.append((torch.cat([kept.segments, truth, kept.weight[..., None]], -1), bars))
    return steps
