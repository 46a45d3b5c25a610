"""Packed data as training sees it: two pools of videos, with labels on the feature grid."""

import functools
from collections import Counter
from typing import NamedTuple

import numpy as np

from dist_sstal.config import Model
from dist_sstal.errors import UserError
from dist_sstal.formats.instances import distinct
from dist_sstal.formats.stretches import clipped
from dist_sstal.segments import Actions, length
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.resize import resize
from dist_sstal.streams.split import Split

ANY_ACTION = "action"
_WHOLE = np.array([[-np.inf, np.inf]])


class Labels(NamedTuple):
    """A video's actions, on its feature grid."""

    segments: np.ndarray
    classes: np.ndarray  # -1 for one that was never labelled
    cut: np.ndarray  # whether a stretch's edge hides where it starts or ends


class TrainingSet:
    """A video that is labelled only in stretches lies in both pools."""

    def __init__(self, data: PackedData, split: Split, model: Model) -> None:
        self.data, self.split, self.labeled = data, split, split.videos
        self.resize, self.class_agnostic = model.resize, model.class_agnostic
        self.rows = np.full(len(data.ids), self.resize) if self.resize else data.index.rows
        self.is_labeled = np.zeros(len(data.ids), bool)
        self.is_labeled[self.labeled] = True
        whole = self.is_labeled.copy()
        whole[list(split.stretches)] = False
        self.unlabeled = np.flatnonzero(data.index.trains & ~whole)
        self.labeled_rows = self.rows * whole
        for video in split.stretches:
            self.labeled_rows[video] = round(length(self.stretches(video)).sum())

        counts = self._count_classes(whole)
        self.classes = sorted(counts, key=[*data.manifest.classes, ANY_ACTION].index)
        self.class_counts = np.array([counts[name] for name in self.classes])
        self._number = {name: number for number, name in enumerate(self.classes)}
        self.labels = functools.lru_cache(4096)(self._labels)

    @property
    def channels(self) -> int:
        return self.data.manifest.channels

    @property
    def class_rates(self) -> np.ndarray:
        """Instances of each class per labelled feature row.

        Which classes a stretch catches is partly chance. So as far as the labels are stretches,
        the spread of counts that chance explains is taken out (James and Stein).
        """
        counts, rows = self.class_counts, max(1, self.labeled_rows.sum())
        in_stretches = self.labeled_rows[list(self.split.stretches)].sum() / rows
        by_chance = counts.mean() / max(counts.var(), counts.mean())
        return (counts + in_stretches * by_chance * (counts.mean() - counts)) / rows

    def read_into(self, out: np.ndarray, video: int, first_row: int) -> None:
        if self.resize:
            out[:] = resize(self.data.features(video), self.resize)[first_row:][: len(out)]
        else:
            self.data.read_into(out, video, first_row)

    def stretches(self, video: int) -> np.ndarray:
        """Where a video is labelled, on its grid."""
        everywhere = _WHOLE if self.is_labeled[video] else _WHOLE[:0]
        return self._on_grid(video, self.split.stretches.get(video, everywhere))

    def ignored(self, video: int) -> np.ndarray:
        """Where those who labelled a video could not tell, on its grid."""
        return self._on_grid(
            video, self.data.ignored(video) if self.is_labeled[video] else _WHOLE[:0]
        )

    def hidden_labels(self, video: int) -> Labels:
        """All of a video's labels, to observe with. Nothing may be taught or chosen by them."""
        actions = distinct(self.data.actions(video))
        return self._placed(video, actions, np.zeros(len(actions), bool))

    def _labels(self, video: int) -> Labels:
        return self._placed(video, *self._visible(video))

    def _visible(self, video: int) -> tuple[Actions, np.ndarray]:
        """The actions that training may see, and which of them reach a stretch's edge."""
        stretches = (
            self.split.stretches.get(video, _WHOLE) if self.is_labeled[video] else _WHOLE[:0]
        )
        actions = distinct(clipped(self.data.actions(video), stretches))
        inner = stretches[(stretches > 0) & (stretches < self.data.index.duration[video])]
        return actions, np.isin(actions.segments, inner).any(1)

    def _placed(self, video: int, actions: Actions, cut: np.ndarray) -> Labels:
        segments = self._on_grid(video, actions.segments)
        names = [ANY_ACTION] * len(actions) if self.class_agnostic else actions.labels
        classes = np.array([self._number.get(name, -1) for name in names], np.int64)
        inside = length(segments) > 0
        return Labels(segments[inside], classes[inside], cut[inside])

    def _on_grid(self, video: int, seconds: np.ndarray) -> np.ndarray:
        timeline = self.data.timeline(video)
        if self.resize:
            timeline = timeline.resized(int(self.data.index.rows[video]), self.resize)
        return timeline.to_grid(seconds).clip(-0.5, self.rows[video] - 0.5)

    def _count_classes(self, whole: np.ndarray) -> dict[str, float]:
        """Even the list of classes comes from visible labels alone. A cut action counts half."""
        labels, names = self.data.labels, self.data.manifest.classes
        seen, numbers = np.unique(labels.classes[whole[labels.owners]], return_counts=True)
        halves = Counter({names[c]: 2 * int(n) for c, n in zip(seen, numbers, strict=True)})
        for video in self.split.stretches:
            actions, cut = self._visible(video)
            for name, is_cut in zip(actions.labels, cut.tolist(), strict=True):
                halves[name] += 2 - is_cut
        if not halves:
            raise UserError("The labelled videos hold no action. Label at least one.")
        counts = {ANY_ACTION: halves.total()} if self.class_agnostic else halves
        return {name: count / 2 for name, count in counts.items()}
