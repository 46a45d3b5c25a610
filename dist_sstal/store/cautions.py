"""What would spoil a run without any error. `pack`, `check` and `train` all look for it."""

from collections.abc import Iterator

import numpy as np

from dist_sstal.errors import some_of
from dist_sstal.formats.stretches import union
from dist_sstal.store.contents import Contents
from dist_sstal.store.manifest import Index, Role

FEWEST_ACTIONS = 3  # in a video, to tell that they stop
_VIDEO_SAMPLE = 2000


def scored_videos(index: Index) -> np.ndarray:
    """The evaluation videos, but for copies of training videos, which would inflate the score."""
    return np.flatnonzero((index.role == Role.EVALUATION) & ~_are_copies(index))


def cautions(contents: Contents) -> Iterator[str]:
    ids, index = contents.ids, contents.index
    if copies := [ids[video] for video in np.flatnonzero(_are_copies(index))]:
        yield (
            f"The evaluation videos {some_of(copies, 20)} have the very features of training "
            "videos, so the score leaves them out."
        )
    if len(early := stopping_early(contents)[1]):
        ends = label_ends(contents)
        listed = some_of([f"{ids[v]} at {ends[v]:g} of {index.duration[v]:g} s" for v in early])
        yield (
            f"The labels may stop early in {listed}, and the rest counts as background. "
            "A row labelled [labeled] says how far a video is labelled."
        )


def label_ends(contents: Contents) -> np.ndarray:
    """When each video's last action ends; 0 without one."""
    ends = np.zeros(len(contents.ids))
    np.maximum.at(ends, contents.labels.owners, contents.labels.segments[:, 1])
    return ends


def stopping_early(contents: Contents) -> tuple[np.ndarray, np.ndarray]:
    """The videos whose labels clearly stop early, and all those whose labels may.

    Their second half has no action, for far longer than the data is quiet elsewhere.
    """
    labels, durations = contents.labels, contents.index.duration
    whole = np.isin(contents.index.role, [Role.LABELED, Role.EVALUATION])
    whole[contents.spans.stretched] = False
    tails = durations - label_ends(contents)
    doubtful = whole & (np.diff(labels.first) >= FEWEST_ACTIONS) & (tails > durations / 2)
    if doubtful.any():  # only now, since this sorts all labels
        counts = np.bincount(labels.owners[labels.counted], minlength=len(whole))
        doubtful &= counts >= FEWEST_ACTIONS
    if not doubtful.any():
        return np.flatnonzero(doubtful), np.flatnonzero(doubtful)
    videos = np.flatnonzero(whole)
    quiet = [tails[whole & ~doubtful]]
    for video in videos[:: 1 + len(videos) // _VIDEO_SAMPLE]:
        busy = union(labels.segments[labels.first[video] : labels.first[video + 1]])
        quiet.append(busy[:, 0] - np.r_[0, busy[:, 1]][:-1])
    pauses = np.concatenate(quiet)
    clear = doubtful & (tails > 1.5 * pauses.max())
    likely = doubtful & (tails > 2 * np.percentile(pauses, 95))
    return np.flatnonzero(clear), np.flatnonzero(clear | likely)


def _are_copies(index: Index) -> np.ndarray:
    scored = index.role == Role.EVALUATION
    copies = np.zeros(len(scored), bool)
    copies[scored] = np.isin(index.checksum[scored], index.checksum[index.trains])
    return copies
