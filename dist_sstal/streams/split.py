"""Which training videos keep their labels. Nothing past this module sees the other labels."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.id_lists import bare_id, match_ids, read_ids
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData

_log = logging.getLogger(__name__)


def choose_labeled(data: PackedData, labeled: str | Sequence[str] | None, seed: int) -> np.ndarray:
    """The videos that `--labeled` names: all, a share, or those listed here or in a file."""
    annotated = data.videos(Role.LABELED)
    if not len(annotated):
        raise UserError(f"{data.folder} has no labelled training video. Pack at least one.")
    if labeled is None:
        return annotated
    if not isinstance(labeled, str):
        return _listed(data, annotated, labeled, "labeled")
    if Path(labeled).is_file():
        return _listed(data, annotated, read_ids(Path(labeled)), labeled)
    count = max(1, round(_share(labeled) * len(annotated)))
    return _covering(data, np.random.default_rng(seed).permutation(annotated), count)


def _share(text: str) -> float:
    number = text.removesuffix("%").replace(",", ".")
    try:
        share = float(number) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share <= 1:
        raise UserError(f"--labeled {text} is neither a file of ids nor a share such as 0.1.")
    return share


def _listed(data: PackedData, annotated: np.ndarray, ids: Sequence[str], path: str) -> np.ndarray:
    if not ids:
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
    return np.unique([number[name] for name in matched.values()])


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
