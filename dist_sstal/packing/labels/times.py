"""Whether the labels lie where the rows do. A wrong time base shows here, if anywhere."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from dist_sstal.errors import UserError, some_of
from dist_sstal.formats.annotations import Entry
from dist_sstal.store.cautions import label_ends, stopping_early
from dist_sstal.store.contents import Contents
from dist_sstal.store.manifest import Role

_FIRST_PART, _FEWEST, _BY_CHANCE = 0.6, 6, 0.005
_ROUNDING = 0.5  # seconds
_OVERSHOOT = 1.02  # of a video's length; its features may end a little early


def check_within_videos(contents: Contents, annotated: Container[str]) -> None:
    """Published files have a few actions outside their videos; many mean a wrong time base."""
    owners, starts = contents.labels.owners, contents.labels.segments[:, 0]
    given = np.array([name in annotated for name in contents.ids])[owners]
    outside = np.flatnonzero(given & (starts >= contents.index.duration[owners]))
    count, total = len(outside), int(given.sum())
    if count > max(2, total / 10) or count > total / 2:
        video, start = owners[outside[-1]], starts[outside[-1]]
        raise UserError(
            f"{count:,} of {total:,} instances start after their video ends: {contents.ids[video]} "
            f"lasts {contents.index.duration[video]:g} s, one is at {start:g} s. "
            "Check --stride and --fps, and that times are seconds, not frames or milliseconds."
        )


def check_count_from_first_row(source: object, entry: Entry, start: float, duration: float) -> None:
    """For a table whose clock begins at `start`: labels that fit only that clock follow it."""
    if not entry.actions:
        return
    first, last = entry.actions.segments.min(), entry.actions.segments.max()
    if first >= start - _ROUNDING and duration + _ROUNDING < last <= start + duration + _ROUNDING:
        raise UserError(
            f"{source} lasts {duration:g} s, but its labels reach {last:g} s, as its clock does, "
            f"which starts at {start:g} s. Times count from the first row: subtract {start:g} s."
        )


def check_frame_rate(contents: Contents, entries: Sequence[Entry]) -> None:
    """Where a tool may have counted frames at its default rate, the videos' ends can show it."""
    doubts = {v: entry.doubt for v, entry in enumerate(entries) if entry.doubt and entry.actions}
    if not (doubted := [*doubts]):
        return
    used, default, trap = doubts[doubted[0]]
    reach = (label_ends(contents) / contents.index.duration)[doubted].max()
    count = sum(len(np.unique(entries[video].actions.segments, axis=0)) for video in doubted)
    fits_default = reach * used / default <= _OVERSHOOT
    if fits_default and (reach > _OVERSHOOT or min(default / used, 1) ** count < _BY_CHANCE):
        raise UserError(
            f"At {used:g} frames a second the labels reach {reach:.0%} of their videos, and at "
            f"{default:g} they would reach {reach * used / default:.0%}. "
            f"Give --label_fps as {trap}."
        )


def check_reach_ends(contents: Contents) -> None:
    """For a time base that nothing confirms: labels that all lie early show it to be wrong."""
    shares = label_ends(contents) / contents.index.duration
    reach, video = shares.max(), shares.argmax()
    if not 0 < reach < _FIRST_PART or len(contents.spans.stretched):
        return
    count = len(np.unique(contents.labels.segments, axis=0))
    if count >= _FEWEST and reach**count < _BY_CHANCE:
        raise UserError(
            f"All labels lie in the first {reach:.0%} of their videos: with stride 1, "
            f"{contents.ids[video]} lasts {contents.index.duration[video]:g} s. Check --fps, and "
            "give --stride, even if it is 1. If the rest is not labelled yet, mark the labelled "
            "parts with rows labelled [labeled]."
        )


def marked_where_they_stop(
    contents: Contents, entries: list[Entry], among: Container[str]
) -> tuple[list[Entry], list[str]]:
    """Give a stretch to the training videos whose labels clearly stop early, and say so."""
    clear, _ = stopping_early(contents)
    videos = [v for v in clear if contents.index.role[v] == Role.LABELED]
    if not (videos := [video for video in videos if contents.ids[video] in among]):
        return entries, []
    entries, ends = [*entries], label_ends(contents)
    for video in videos:
        entries[video] = replace(entries[video], stretches=np.array([[0, ends[video]]]))
    durations = contents.index.duration
    listed = some_of(
        [f"{contents.ids[v]} at {ends[v]:g} of {durations[v]:g} s" for v in videos], 20
    )
    return entries, [
        f"The labels stop early in {listed}, so the rest counts as unlabelled. If it is "
        "background, or to say where you stopped, add a row labelled [labeled]. "
        "If the lengths are wrong, check --stride and --fps."
    ]
