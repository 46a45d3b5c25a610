"""Packed data as training sees it: two pools of videos, with labels on the feature grid."""

import functools

import numpy as np

from dist_sstal.config import Model
from dist_sstal.errors import UserError
from dist_sstal.formats.instances import distinct
from dist_sstal.segments import length
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.resize import resize

ANY_ACTION = "action"


class TrainingSet:
    def __init__(self, data: PackedData, labeled: np.ndarray, model: Model) -> None:
        self.data, self.labeled = data, labeled
        self.resize, self.class_agnostic = model.resize, model.class_agnostic
        is_labeled = np.zeros(len(data.ids), bool)
        is_labeled[labeled] = True
        self.unlabeled = np.flatnonzero((data.index.role != Role.EVALUATION) & ~is_labeled)

        # Even the list of classes comes from the labelled videos alone.
        visible = data.labels.classes[is_labeled[data.labels.owners]]
        if not len(visible):
            raise UserError("The labelled videos hold no action. Label at least one.")
        seen, self.class_counts = np.unique(visible, return_counts=True)
        self.classes = [data.manifest.classes[number] for number in seen]
        if self.class_agnostic:
            self.classes, self.class_counts = [ANY_ACTION], self.class_counts.sum(keepdims=True)
        self._number = {name: number for number, name in enumerate(self.classes)}
        self.rows = np.full(len(data.ids), self.resize) if self.resize else data.index.rows
        self.instances = functools.lru_cache(4096)(self._instances)

    @property
    def channels(self) -> int:
        return self.data.manifest.channels

    @property
    def class_rates(self) -> np.ndarray:
        """Instances of each class per labelled feature row."""
        return self.class_counts / self.rows[self.labeled].sum()

    def read_into(self, out: np.ndarray, video: int, first_row: int) -> None:
        if self.resize:
            out[:] = resize(self.data.features(video), self.resize)[first_row:][: len(out)]
        else:
            self.data.read_into(out, video, first_row)

    def _instances(self, video: int) -> tuple[np.ndarray, np.ndarray]:
        """A video's segments, clipped to its rows, and their classes (-1 if never labelled)."""
        actions, timeline = distinct(self.data.actions(video)), self.data.timeline(video)
        if self.resize:
            timeline = timeline.resized(int(self.data.index.rows[video]), self.resize)
        segments = timeline.to_grid(actions.segments).clip(-0.5, self.rows[video] - 0.5)
        names = [ANY_ACTION] * len(actions) if self.class_agnostic else actions.labels
        classes = np.array([self._number.get(name, -1) for name in names], np.int64)
        inside = length(segments) > 0
        return segments[inside], classes[inside]
