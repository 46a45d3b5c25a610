"""Which unlabelled videos to label next: those with most doubt about the least labelled classes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.inference.inputs import packed_readers
from dist_sstal.inference.opening import open_model
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.model.card import ModelCard
from dist_sstal.plugins import Plugin
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import Split, choose_labeled
from dist_sstal.streams.training_set import TrainingSet


class Suggestion(NamedTuple):
    id: str
    reason: str
    proposals: Actions


def suggest(
    data: PackedData, run: Path, count: int, backbone: Plugin | None = None
) -> list[Suggestion]:
    localizer = open_model(run, backbone)
    card = localizer.card
    card.check_fits(data)
    training = TrainingSet(data, labeled_now(data, RunFolder(run)), card.model)
    if not len(training.unlabeled):
        raise UserError("The run's data has no unlabelled video. Pack some with --unlabeled.")
    videos = training.unlabeled.tolist()
    doubts = np.zeros((len(videos), len(card.classes)))
    for row, (_, found) in zip(doubts, localizer.each(packed_readers(data, videos)), strict=True):
        row[:] = _doubts(found, card)

    known = dict(zip(training.classes, training.class_counts, strict=True))
    examples = np.array([known.get(name, 0) for name in card.classes], float)
    reasons = {
        videos[place]: f"about {doubts[place].sum():.0f} doubtful actions; would help most with "
        f"{card.classes[helped]} ({examples[helped]:.0f} labelled)"
        for place, helped in most_useful(doubts, examples, count)
    }
    return [
        Suggestion(name, reason, shortlist(found, card))
        for (name, found), reason in zip(
            localizer.each(packed_readers(data, list(reasons))), reasons.values(), strict=True
        )
    ]


def labeled_now(data: PackedData, run: RunFolder) -> Split:
    """The videos that the run had labels for or, once the data has changed, all that have any."""
    unchanged = data.fingerprint == run.identity().data_fingerprint
    return choose_labeled(data, str(run.labeled) if unchanged else None, seed=0)


def most_useful(doubts: np.ndarray, examples: np.ndarray, count: int) -> Iterator[tuple[int, int]]:
    """Rows of `doubts[video, class]` in order of use, each with the class that it helps most.

    A class is taken to improve with the logarithm of its examples, so each pick makes its own
    classes worth less to the next.
    """
    examples, open_ = examples + 1, np.ones(len(doubts), bool)
    for _ in range(min(count, len(doubts))):
        gains = np.log1p(doubts / examples)
        best = int(np.where(open_, gains.sum(1), -1).argmax())
        yield best, int(gains[best].argmax())
        examples, open_[best] = examples + doubts[best], False


def _doubts(found: Actions, card: ModelCard) -> np.ndarray:
    """Per class, the detections that may be right, each counted by how far from sure it is."""
    plausible = shortlist(found, card, card.threshold / 2)
    assert plausible.scores is not None
    classes = np.array([card.classes.index(label) for label in plausible.labels], np.int64)
    return np.bincount(classes, 1 - plausible.scores, len(card.classes))
