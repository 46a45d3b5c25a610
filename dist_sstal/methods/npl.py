"""NPL (Xia et al., ICCV 2023), as we reconstruct it: teacher, rank, gather, filter."""

import torch
from torch import Tensor

from dist_sstal.config import Config
from dist_sstal.losses.consistency import Consistency
from dist_sstal.methods.contract import Method, Teaching
from dist_sstal.pseudo.filter import keep, thresholds
from dist_sstal.pseudo.gather import Bank
from dist_sstal.pseudo.rank import rank
from dist_sstal.pseudo.teacher import Teacher, Unlabeled, propose
from dist_sstal.streams.class_facts import ClassFacts


class Npl(Method):
    terms = (*Method.terms, Consistency)
    rates: Tensor
    coexisting: Tensor

    def __init__(self, config: Config, classes: ClassFacts) -> None:
        super().__init__(config, classes)
        self.bank = Bank(config.npl.bank_steps, config.batch.unlabeled, config.batch.instances)
        self.register_buffer("rates", torch.from_numpy(classes.rates).float(), persistent=False)
        self.register_buffer("coexisting", torch.from_numpy(classes.coexisting), persistent=False)

    def teach(self, teacher: Teacher, rows: Unlabeled) -> Teaching:
        config = self.config
        candidates, scores = propose(teacher, rows, config)
        ranked = rank(candidates, self.coexisting, config.batch.instances, config.npl)
        self.bank.gather(ranked, rows.positions)
        bars = thresholds(self.bank, self.rates, config.npl)
        labels, truth = keep(ranked, bars, self.coexisting, config.npl)
        return Teaching(labels, truth, scores, bars)
