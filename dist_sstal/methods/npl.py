"""NPL (Xia et al., ICCV 2023), as we reconstruct it: teacher, balance, rank, gather, filter."""

import numpy as np
import torch
from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.losses.consistency import Consistency
from dist_sstal.methods.contract import Method, Teaching
from dist_sstal.pseudo.balance import Balance, balanced, row_gains
from dist_sstal.pseudo.filter import keep, thresholds
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import Relations, rank
from dist_sstal.pseudo.teacher import Opinion, Teacher, Unlabeled, look, propose
from dist_sstal.streams.class_facts import ClassFacts

SHARPENING = 2


class Npl(Method):
    terms = (*Method.terms, Consistency)
    rates: Tensor
    presence: Tensor
    relations: Tensor

    def __init__(self, config: Config, classes: ClassFacts) -> None:
        super().__init__(config, classes)
        self.bank = Bank(config.npl.bank_steps, classes.taught_rows, config.batch.instances)
        for name in ("rates", "presence"):
            self.register_buffer(
                name, torch.from_numpy(getattr(classes, name)).float(), persistent=False
            )
        relations = torch.from_numpy(np.stack([classes.coexisting, classes.twins]))
        self.register_buffer("relations", relations, persistent=False)
        # Balancing is a part of filtering per class, so the other filters go without.
        self.balance = None
        if config.npl.balance and config.npl.filter == "per_class":
            self.balance = Balance(
                config.npl.bank_steps * classes.taught_rows, self.rates * config.batch.row_length
            )

    def teach(self, teacher: Teacher, rows: Unlabeled) -> Teaching:
        config, slots = self.config.npl, self.config.batch.instances
        opinions = look(teacher, rows, self.config)
        scores, _, inside = opinions[0]
        if self.balance:
            # From earlier steps alone, or the classes' best would tie and rounding would decide.
            gains = self.balance.gains()
            self.balance.gather(scores)
            if config.balance_rows:
                opinions = [Opinion(s * row_gains(s, self.presence), at) for s, at, _ in opinions]
            opinions = [Opinion(balanced(s, gains, config.floor), at) for s, at, _ in opinions]
        ranked = rank(propose(opinions, slots), Relations(*self.relations), slots, config)
        self.bank.gather(ranked, rows.positions)
        bars = thresholds(self.bank, self.rates, config)
        if self.balance:
            self.balance.steer(bars)
        labels, truth = keep(ranked, bars, Relations(*self.relations), config)
        sharpened = None if inside is None else (SHARPENING * inside.nan_to_num()).sigmoid()
        return Teaching(labels, truth, scores, bars, sharpened)
