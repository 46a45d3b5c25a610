"""Lists of video ids, and matching ids that two files spell differently."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.tables import read_table
from dist_sstal.formats.text import clean, read_lines

_PREFIX = re.compile("^(v_)+")  # a YouTube id may itself begin with v_
_ENDING = re.compile(r"\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|npy|npz|pt|csv|txt)$", re.IGNORECASE)


def read_ids(path: Path) -> list[str]:
    """The ids listed one a line, each once; or the labelled videos of an ActivityNet split file."""
    lines = [line for line in map(clean, read_lines(path)) if line]
    if lines and lines[0].startswith("video,") and "subset" in lines[0].split(","):
        table = read_table(path, ["video", "subset"])
        labeled = [row for row in table.rows if table.name(row, "subset") == "training"]
        lines = [table.name(row, "video") for row in labeled]
    if not lines:
        raise UserError(f"{path} lists no videos. Write one id a line.")
    return list(dict.fromkeys(lines))


def match_ids(wanted: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Pair each wanted id with a known one, one to one; ids without a partner are left out.

    Equal ids pair first. The rest may differ by ActivityNet's `v_` or by a file ending.
    """
    left, right = set(wanted), set(known)
    pairs = {name: name for name in left & right}
    partners = _by_bare_id(right - left)
    for bare, names in _by_bare_id(left - right).items():
        if len(names) == len(partners[bare]) == 1:
            pairs[names[0]] = partners[bare][0]
    return pairs


def bare_id(name: str) -> str:
    """What all spellings of an id share."""
    return _PREFIX.sub("", _ENDING.sub("", clean(name)))


def _by_bare_id(names: set[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[bare_id(name)].append(name)
    return groups
