"""Which recording a labelling tool's file is about."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.id_lists import ids_of, match_ids

# What tools and people add to a recording's name to name its labels.
_ADDED = re.compile(
    r"(?<=.)[._ -](table\.\d+\.selections|selections|labels?|annotations?|audacity|phase)$", re.I
)


def recording_of(file: PurePosixPath) -> tuple[str, tuple[str, ...]]:
    """The path of the recording that a label file is named after, and its other ids."""
    bare = str(file.with_name(_ADDED.sub("", file.stem) + file.suffix))
    own = str(file).removesuffix(file.suffix)
    return bare, (own, unquote(own))


def medium_path(written: str) -> str:
    """A path as any system writes it, with forward slashes."""
    return str(PurePosixPath(written.replace("\\", "/")))


def ids_of_paths(paths: Collection[str]) -> dict[str, str]:
    """The id of each path, by the rule that names feature files."""
    return {str(path): video for video, path in ids_of(map(PurePosixPath, paths)).items()}


def under_known_ids(entries: Mapping[str, Entry], known: Collection[str]) -> dict[str, Entry]:
    """`entries`, where one that has several ids goes by the first of them that is `known`."""
    if not any(entry.other_ids for entry in entries.values()):
        return dict(entries)
    pairs = match_ids(entries, known)
    for turn in range(max(len(entry.other_ids) for entry in entries.values())):
        claims: dict[str, list[str]] = {}
        for video, entry in entries.items():
            if video not in pairs and entry.other_ids[turn:]:
                claims.setdefault(entry.other_ids[turn], []).append(video)
        free = {*known} - {*pairs.values()} - entries.keys()
        for other, partner in match_ids(claims, free).items():
            if len(claims[other]) == 1:
                pairs[claims[other][0]] = partner
    return {
        pairs.get(video, video) if entry.other_ids else video: replace(entry, other_ids=())
        for video, entry in entries.items()
    }
