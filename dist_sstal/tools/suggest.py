"""What to label next: where there is most doubt about the least labelled classes."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.stretches import clipped, touching
from dist_sstal.inference.inputs import packed_readers
from dist_sstal.inference.opening import open_model
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.plugins import Plugin
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions, length
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import Split, choose_labeled
from dist_sstal.streams.survey import LABEL_SAMPLE, spaced
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.tools.stretch_choice import (
    Recording,
    choose_stretches,
    unlabeled_parts,
    usual_size,
    worth,
)

_ALL_LABELED = "The run's data has no unlabelled video. Pack some with --unlabeled."


class Suggestion(NamedTuple):
    id: str
    reason: str
    proposals: Actions
    stretches: np.ndarray | None = None  # the parts to label; None for the whole video


class Stretch(NamedTuple):
    id: str
    start: float
    end: float


class Adviser:
    """A run's model, and the videos that are not yet labelled throughout."""

    def __init__(self, data: PackedData, run: Path, backbone: Plugin | None = None) -> None:
        self.data, self.localizer = data, open_model(run, backbone)
        self.card = self.localizer.card
        self.card.check_fits(data)
        self.split = labeled_now(data, RunFolder(run))
        training = TrainingSet(data, self.split, self.card.model)
        self.pool = [v for v in training.unlabeled.tolist() if len(self._open(v))]
        if not self.pool:
            raise UserError(_ALL_LABELED)
        known = dict(zip(training.classes, training.class_counts, strict=True))
        self.examples = np.array([known.get(name, 0) for name in self.card.classes], float)

    def videos(self, count: int) -> list[Suggestion]:
        """Of a video that is labelled in part, the rest is suggested."""
        classes, doubts = self.card.classes, np.zeros((len(self.pool), len(self.card.classes)))
        for row, one in zip(doubts, self._recordings(), strict=True):
            row[:] = one.doubt(0, np.inf, len(classes))
        reasons = {
            self.pool[place]: f"about {doubts[place].sum():.0f} doubtful actions; would help most "
            f"with {classes[helped]} ({self.examples[helped]:.0f} labelled)"
            for place, helped in most_useful(doubts, self.examples, count)
        }
        rest = {video: self._open(video) for video in reasons if video in self.split.stretches}
        return [self._suggestion(video, reasons[video], rest.get(video)) for video in reasons]

    def stretches(self, seconds: float) -> list[Suggestion]:
        chosen = choose_stretches([*self._recordings()], self.examples, self.stretch_size, seconds)
        if not chosen:
            raise UserError(_ALL_LABELED)
        return [
            self._suggestion(self.pool[place], f"{length(own).sum():.0f} s to label", own)
            for place, own in chosen.items()
        ]

    @property
    def stretch_size(self) -> float:
        """The seconds that a stretch should last, going by the labels so far."""
        lengths, seconds = [], 0.0
        for video in spaced(self.split.videos, LABEL_SAMPLE):
            own = self.split.stretches.get(video, np.array([[0, self.data.index.duration[video]]]))
            lengths.append(length(clipped(self.data.actions(video), own).segments))
            seconds += length(own).sum()
        return usual_size(np.concatenate(lengths), seconds)

    def _labeled(self, video: int) -> np.ndarray:
        return self.split.stretches.get(video, np.empty((0, 2)))

    def _open(self, video: int) -> np.ndarray:
        return unlabeled_parts(self.data.index.duration[video], self._labeled(video))

    def _recordings(self) -> Iterator[Recording]:
        """A doubt is a detection that may be right, counted by how far from sure it is."""
        card, detections = self.card, self.localizer.each(packed_readers(self.data, self.pool))
        for video, (_, found) in zip(self.pool, detections, strict=True):
            plausible = clipped(shortlist(found, card, card.threshold / 2), self._open(video))
            assert plausible.scores is not None
            classes = [card.classes.index(label) for label in plausible.labels]
            doubts = np.c_[plausible.segments.mean(1), classes, 1 - plausible.scores]
            duration = float(self.data.index.duration[video])
            yield Recording(duration, self._labeled(video), shortlist(found, card).segments, doubts)

    def _suggestion(self, video: int, reason: str, stretches: np.ndarray | None) -> Suggestion:
        [(name, found)] = self.localizer.each(packed_readers(self.data, [video]))
        proposals = shortlist(found, self.card)
        if video in self.split.stretches:  # no proposal may change what is labelled already
            proposals = clipped(proposals, self._open(video))
        return Suggestion(name, reason, touching(proposals, stretches), stretches)


def labeled_now(data: PackedData, run: RunFolder) -> Split:
    """The videos that the run had labels for or, once the data has changed, all that have any."""
    unchanged = data.fingerprint == run.identity().data_fingerprint
    return choose_labeled(data, str(run.labeled) if unchanged else None, seed=0)


def most_useful(doubts: np.ndarray, examples: np.ndarray, count: int) -> Iterator[tuple[int, int]]:
    """Rows of `doubts[video, class]` in order of use, each with the class that it helps most.

    Each pick makes its own classes worth less to the next.
    """
    open_ = np.ones(len(doubts), bool)
    for _ in range(min(count, len(doubts))):
        gains = worth(doubts, examples)
        best = int(np.where(open_, gains.sum(1), -1).argmax())
        yield best, int(gains[best].argmax())
        examples, open_[best] = examples + doubts[best], False
