"""Spending a budget of labelling time on stretches. All times are in seconds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from dist_sstal.formats.stretches import union
from dist_sstal.segments import length

ACTIONS_PER_STRETCH = 5
_LEEWAY = 0.25  # of a stretch's length, by which its end may move to a pause
_MARGIN = 0.05  # of a stretch's length, that an edge would like between it and an action


class Recording:
    """What may be labelled in one video, and what the model expects there."""

    def __init__(
        self, duration: float, labeled: np.ndarray, actions: np.ndarray, doubts: np.ndarray
    ) -> None:
        """`doubts` are rows of a time, a class's number and an amount."""
        self.duration, self.labeled = duration, float(length(labeled).sum())
        self.open = unlabeled_parts(duration, labeled)
        self.doubts = doubts[doubts[:, 0].argsort()]
        self._actions = actions[actions[:, 0].argsort()]
        self._reached = np.maximum.accumulate(self._actions[:, 1])

    def pieces(self, size: float) -> Iterator[tuple[float, float, float]]:
        """The open parts in pieces of about `size`: start, end, and the end of their part."""
        for start, limit in self.open.tolist():
            if limit - start >= size / 2 or not self.labeled:  # a sliver holds no whole action
                edges = [start]
                while limit - edges[-1] > (1.5 + _LEEWAY) * size:
                    edges.append(self.end(edges[-1], size, limit))
                yield from ((*piece, limit) for piece in pairwise([*edges, limit]))

    def end(self, start: float, size: float, latest: float) -> float:
        """Where a stretch of about `size` should end: between actions, or else at one's edge."""
        ideal = min(start + size, latest)
        low, high = ideal - _LEEWAY * (ideal - start), min(ideal + _LEEWAY * size, latest)
        margin = _MARGIN * size
        first = self._reached.searchsorted(low - margin)
        near = self._actions[first : self._actions[:, 0].searchsorted(high + margin)]
        edges = np.sort(near, None)
        times = np.r_[ideal, np.linspace(low, high, 21), (edges[1:] + edges[:-1]) / 2]
        times = times.clip(low, high)[:, None]
        depth = np.minimum(times - near[:, 0], near[:, 1] - times).max(1, initial=-margin)
        cost = np.where(depth > 0, size + 20 * depth, 4 * depth) + abs(times[:, 0] - ideal)
        return min(round(float(times[cost.argmin(), 0]), 3), latest)

    def doubt(self, start: float, end: float, classes: int) -> np.ndarray:
        _, numbers, amounts = self.doubts[slice(*self.doubts[:, 0].searchsorted([start, end]))].T
        return np.bincount(numbers.astype(int), amounts, classes)


def unlabeled_parts(duration: float, labeled: np.ndarray) -> np.ndarray:
    """In whole milliseconds, as files hold them, so that none reaches into `labeled`."""
    gaps = (1000 * np.r_[0, labeled.ravel(), duration].reshape(-1, 2)).round(3)
    gaps = np.stack([np.ceil(gaps[:, 0]), np.floor(gaps[:, 1])], 1)
    return gaps[length(gaps) > 0] / 1000


def usual_size(action_lengths: np.ndarray, labeled_seconds: float) -> float:
    """Room for several actions at the pace of the labelled ones, and for two long ones."""
    pace = labeled_seconds / len(action_lengths)
    return max(ACTIONS_PER_STRETCH * pace, 2 * float(np.percentile(action_lengths, 90)), 1)


def worth(doubts: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """Of `doubts[..., class]`. A class is taken to improve with the logarithm of its examples."""
    return np.log1p(doubts / (1 + examples))


def choose_stretches(
    recordings: Sequence[Recording], examples: np.ndarray, size: float, budget: float
) -> dict[int, np.ndarray]:
    """Stretches by place in `recordings`, the best recording first, of at most `budget` in all.

    Each pick makes its own classes and its own recording worth less to the next.
    """
    size = budget / max(1, budget // size)
    rows = [(n, *piece) for n, one in enumerate(recordings) for piece in one.pieces(size)]
    places, starts, ends, limits = np.reshape(rows, (-1, 4)).T
    owners = places.astype(int)
    doubts = np.array([recordings[n].doubt(a, b, len(examples)) for n, a, b, _ in rows])
    labeled = np.array([one.labeled for one in recordings])
    chosen, open_ = defaultdict(list), np.ones(len(rows), bool)
    while open_.any() and budget >= size / 2:
        # A little is added, so that stretches are spread even where nothing is in doubt.
        value = (worth(doubts, examples).sum(1) + 1e-6) / (ends - starts).clip(min=size)
        best = np.where(open_, value / (1 + labeled[owners] / size), -1).argmax()
        owner, start, limit = int(owners[best]), starts[best], limits[best]
        wanted = budget / max(1, round(budget / size))
        if limit - start <= min((1 + _LEEWAY) * wanted, budget):
            end = limit
        else:
            end = recordings[owner].end(start, wanted, min(limit, start + budget))
        chosen[owner].append((start, end))
        own = owners == owner
        open_ &= ~(own & (starts >= start) & (starts < end))
        limits[own & (starts < start)] = limits[own & (starts < start)].clip(max=start)
        examples = examples + recordings[owner].doubt(start, end, len(examples))
        labeled[owner] += end - start
        budget -= end - start
    return {owner: union(np.array(spans)) for owner, spans in chosen.items()}
