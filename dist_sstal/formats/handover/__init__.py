"""Proposed labels as files that ELAN, Audacity and Label Studio open, and `pack` reads back."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.formats.handover import audacity, elan, label_studio
from dist_sstal.formats.handover.draft import Draft
from dist_sstal.formats.id_lists import match_ids, named_in
from dist_sstal.outputs import check_output, write_output
from dist_sstal.segments import Actions

_TASKS = "label-studio.json"
_UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*%]|^[.~]|[. ]$')
# In the order of preference, where a recording has several files.
_MEDIA = (
    *(".mp4", ".m4v", ".webm", ".mov", ".mkv", ".avi", ".wmv", ".mpg", ".mpeg", ".ogv"),
    *(".wav", ".flac", ".mp3", ".ogg", ".m4a"),
)


def is_for_tool(out: Path) -> bool:
    return out.name.lower().endswith((".eaf", ".txt", _TASKS))


def check_tool_paths(out: Path, videos: Collection[str]) -> None:
    """Refuse, before any work, to write over a file that the user may have corrected."""
    if not is_for_tool(out):
        raise UserError(f"{out} must end in .eaf, .txt or {_TASKS}, which picks the tool.")
    for path in [out, out.with_suffix(".xml")] if _is_tasks(out) else _files(out, videos).values():
        check_output(path)


def find_media(places: Iterable[Path], videos: Collection[str]) -> dict[str, Path]:
    """The recording of each video that has one in the given files and folders."""
    best: dict[Path, Path] = {}
    files = (file for place in places for file in [place, *place.rglob("[!.]*")])
    playable = [file for file in files if file.suffix.lower() in _MEDIA]
    for file in sorted(playable, key=lambda file: _MEDIA.index(file.suffix.lower())):
        best.setdefault(file.absolute().with_suffix(""), file.absolute())
    found = {str(file): file for file in best.values()}
    return {video: found[name] for video, name in match_ids(videos, found).items()}


def write_for_tool(
    out: Path,
    actions: Mapping[str, Actions],
    classes: Sequence[str],
    *,
    stretches: Mapping[str, np.ndarray] | None = None,
    media: Mapping[str, Path] | None = None,
    videos: Collection[str] | None = None,
) -> Path:
    """Write the form that the name of `out` picks, and return the file or folder that holds it.

    With `stretches`, a video gets their marks and only the actions that reach into them. `videos`
    are those that `check_tool_paths` got, if some have since been left out.
    """
    stretches, media = stretches or {}, media or {}
    drafts = {v: Draft(own, stretches.get(v), media.get(v)) for v, own in actions.items()}
    is_audacity = out.suffix.lower() == ".txt"
    if not is_audacity and (missing := [video for video in drafts if video not in media]):
        tell(f"No recording is linked for {some_of(missing)}. Give their folder with --media.")
    if _is_tasks(out):
        write_output(out, label_studio.tasks(drafts))
        write_output(out.with_suffix(".xml"), label_studio.config(classes))
        tell(f"The labelling config for Label Studio is {out.with_suffix('.xml')}.")
        return out
    files = _files(out, videos or drafts.keys())
    for video, draft in drafts.items():
        path = files[video]
        content = (
            audacity.labels(draft) if is_audacity else elan.document(video, draft, classes, path)
        )
        write_output(path, content)
    if len(files) > 1:
        return out.with_suffix("")
    if is_audacity and not named_in(files, [str(out)]):
        [video] = files
        tell(f"Export the corrected labels as {video}.txt: only their name says whose they are.")
    return out


def _is_tasks(out: Path) -> bool:
    return out.name.lower().endswith(_TASKS)


def _files(out: Path, videos: Collection[str]) -> dict[str, Path]:
    """These tools take a file for each recording: `found.eaf` stands for `found/ID.eaf`."""
    if len(videos) == 1:
        return dict.fromkeys(videos, out)
    return {video: out.with_suffix("") / f"{_as_path(video)}{out.suffix}" for video in videos}


def _as_path(video: str) -> str:
    """An id as a path that stays inside its folder. Reading undoes the escapes."""
    names = video.split("/")
    escaped = [_UNSAFE.sub(lambda sign: f"%{ord(sign[0]):02X}", name) for name in names]
    return ("/" if all(names) else "%2F").join(escaped)
