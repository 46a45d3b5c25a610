"""Which training videos keep their labels. Nothing past this module sees the other labels."""

import csv
import io
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.id_lists import bare_id, match_ids
from dist_sstal.formats.selections import read_labeled
from dist_sstal.formats.stretches import LABELED, clipped
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData

_log = logging.getLogger(__name__)


class Split(NamedTuple):
    videos: np.ndarray  # those that keep their labels, ascending
    stretches: dict[int, np.ndarray]  # in seconds, of those among them that keep only some

    def listing(self, data: PackedData) -> str:
        """The content of a file with which `--labeled` makes this split again."""
        marked = {video: data.stretches(video) for video in self.stretches}
        if all(m is not None and np.array_equal(m, self.stretches[v]) for v, m in marked.items()):
            return "".join(f"{data.ids[video]}\n" for video in self.videos)
        table = io.StringIO()
        writer = csv.writer(table, lineterminator="\n")
        writer.writerow(["video", "start", "end"])
        for video in self.videos.tolist():
            spans = self.stretches[video].tolist() if video in self.stretches else [["", ""]]
            writer.writerows([data.ids[video], *span] for span in spans)
        return table.getvalue()


def choose_labeled(data: PackedData, labeled: str | Sequence[str] | None, seed: int) -> Split:
    """What `--labeled` names: all videos, a share, or those listed here or in a file."""
    videos, asked = data.videos(Role.LABELED), dict[int, np.ndarray]()
    if not len(videos):
        raise UserError(f"{data.folder} has no labelled training video. Pack at least one.")
    if isinstance(labeled, str) and Path(labeled).is_file():
        videos, asked = _listed(data, videos, read_labeled(Path(labeled)), labeled)
    elif isinstance(labeled, str):
        count = max(1, round(_share(labeled) * len(videos)))
        videos = _covering(data, np.random.default_rng(seed).permutation(videos), count)
    elif labeled is not None:
        videos, _ = _listed(data, videos, dict.fromkeys(labeled), "labeled")
    partly = sorted({*np.intersect1d(videos, data.partly_labeled).tolist(), *asked})
    return Split(videos, {v: _stretches(data, v, asked.get(v), labeled) for v in partly})


def _stretches(data: PackedData, video: int, asked: np.ndarray | None, path: object) -> np.ndarray:
    """Of the stretches asked for, the parts that were really labelled."""
    marked, duration = data.stretches(video), data.index.duration[video]
    marked = np.array([[0, duration]]) if marked is None else marked
    if asked is None:
        return marked
    if not len(both := clipped(Actions(asked, [LABELED] * len(asked)), marked).segments):
        raise UserError(
            f"{path}: no stretch of {data.ids[video]} lies in the labelled part of its "
            f"{duration:g} s. Give start and end in seconds."
        )
    return both


def _share(text: str) -> float:
    number = text.removesuffix("%").replace(",", ".")
    try:
        share = float(number) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise UserError(f"--labeled {text} is neither a file of ids nor a share such as 0.1.")
    return share


def _listed(
    data: PackedData, annotated: np.ndarray, listed: Mapping[str, np.ndarray | None], path: str
) -> tuple[np.ndarray, dict[int, np.ndarray]]:
    if not (ids := list(listed)):
        raise UserError(f"{path} lists no videos. Give at least one id.")
    wanted = {*map(bare_id, ids)}  # the others may be a million
    number = {data.ids[v]: v for v in annotated if bare_id(data.ids[v]) in wanted}
    matched = match_ids(ids, number)
    unknown = [name for name in ids if name not in matched]
    if unknown and matched and Path(path).match("video_info*.csv"):
        # Each download of ActivityNet lacks some of the videos that its published splits name.
        _log.warning(f"{len(unknown):,} labelled videos of {path} are not in {data.folder}.")
    elif unknown:
        raise UserError(
            f"{path} lists {some_of(unknown)}, not among the labelled training videos of "
            f"{data.folder}, such as {data.ids[annotated[0]]}. List only those."
        )
    spans = {int(number[ours]): listed[theirs] for theirs, ours in matched.items()}
    return np.unique(list(spans)), {video: s for video, s in spans.items() if s is not None}


def _covering(data: PackedData, shuffled: np.ndarray, count: int) -> np.ndarray:
    """`count` videos in the order given, but first those that bring in the rarest classes."""
    places, shown, frequency = _classes_shown(data, shuffled)
    holders = np.split(places[shown.argsort(kind="stable")], np.bincount(shown).cumsum())
    gain = np.bincount(places)  # how many missing classes each video shows
    missing = frequency > 0
    chosen: list[int] = []
    for rarest in frequency.argsort(kind="stable"):
        if missing[rarest] and len(chosen) < count:
            chosen.append(best := holders[rarest][gain[holders[rarest]].argmax()])
            own = shown[places.searchsorted(best) : places.searchsorted(best, "right")]
            for found in own[missing[own]]:
                missing[found] = False
                gain[holders[found]] -= 1
    rest = np.delete(shuffled, chosen)[: count - len(chosen)]
    return np.sort(np.concatenate([shuffled[chosen], rest]))


def _classes_shown(data: PackedData, shuffled: np.ndarray) -> tuple[np.ndarray, ...]:
    """The ascending pairs of a place in `shuffled` and a class there; instances by class."""
    place = np.full(len(data.ids), -1, np.int32)
    place[shuffled] = np.arange(len(shuffled))
    places = place[data.labels.owners]
    places, classes = places[places >= 0], data.labels.classes[places >= 0]
    order = np.lexsort((classes, places))
    places, classes = places[order], classes[order]
    new = np.ones(len(places), bool)
    new[1:] = (places[1:] != places[:-1]) | (classes[1:] != classes[:-1])
    return places[new], classes[new], np.bincount(classes)
