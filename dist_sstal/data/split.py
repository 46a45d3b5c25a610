"""Which training videos keep their labels. Nothing past this module sees the other labels."""

from pathlib import Path

import numpy as np

from dist_sstal.data.id_lists import match_ids, read_ids
from dist_sstal.data.packed import PackedData, Role
from dist_sstal.errors import UserError, some_of


def choose_labeled(data: PackedData, labeled: str | None, seed: int) -> np.ndarray:
    """The videos that `--labeled` names: all, a share, or those listed in a file."""
    annotated = data.videos(Role.LABELED)
    if not len(annotated):
        raise UserError(f"{data.folder} has no labelled training video. Pack at least one.")
    if labeled is None:
        return annotated
    if Path(labeled).is_file():
        return _listed(data, annotated, Path(labeled))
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


def _listed(data: PackedData, annotated: np.ndarray, path: Path) -> np.ndarray:
    ids = read_ids(path)
    number = {data.ids[video]: video for video in annotated.tolist()}
    matched = match_ids(ids, number)
    if unknown := [name for name in ids if name not in matched]:
        raise UserError(
            f"{path} lists {some_of(unknown)}, not among the labelled training videos of "
            f"{data.folder}, such as {data.ids[annotated[0]]}. List only those."
        )
    return np.unique([number[matched[name]] for name in ids])


def _covering(data: PackedData, shuffled: np.ndarray, count: int) -> np.ndarray:
    """`count` videos in the order given, but first those that bring in the rarest classes."""
    place = np.full(len(data.ids), len(shuffled))
    place[shuffled] = np.arange(len(shuffled))
    places, classes = place[data.labels.owners], data.labels.classes
    places, classes = places[places < len(shuffled)], classes[places < len(shuffled)]
    chosen: list[int] = []
    while len(classes) and len(chosen) < count:
        missing, frequency = np.unique(classes, return_counts=True)
        holders = np.unique(places[classes == missing[frequency.argmin()]])
        pairs = np.unique(places * len(data.manifest.classes) + classes)
        gain = np.bincount(pairs // len(data.manifest.classes))
        chosen.append(holders[gain[holders].argmax()])
        open_ = ~np.isin(classes, classes[places == chosen[-1]])
        places, classes = places[open_], classes[open_]
    rest = np.setdiff1d(np.arange(len(shuffled)), chosen)
    return np.sort(shuffled[[*chosen, *rest[: count - len(chosen)]]])
