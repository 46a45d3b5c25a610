"""Video ids: made from paths, listed in files, and matched where two files spell them apart."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path, PurePath

from dist_sstal.errors import UserError
from dist_sstal.formats.tables import read_table
from dist_sstal.formats.text import clean, read_lines

_PREFIX = re.compile("^(v_)+")  # a YouTube id may itself begin with v_
_ENDING = re.compile(
    r"\.(mp4|m4v|mov|avi|mkv|webm|mpe?g|wmv|flv|m?2?ts|ogv|3gp|mxf|wav|flac|mp3|ogg|m4a|aiff?"
    r"|np[yz]|pt|h5|hdf5|parquet|[ct]sv|txt|eaf)$",
    re.IGNORECASE,
)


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


def ids_of[P: PurePath](files: Iterable[P], root: PurePath | None = None) -> dict[str, P]:
    """Each file under its id: its name without the ending, or its path where names collide.

    That path starts below `root`, which is by default the folder that the namesakes share.
    """
    namesakes = defaultdict(list)
    for file in dict.fromkeys(files):
        namesakes[file.stem].append(file)
    found: dict[str, P] = {}
    for stem, own in namesakes.items():
        if len(own) == 1:
            found[stem] = own[0]
            continue
        folders = [_absolute(file).parent.parts for file in own]
        shared = takewhile(lambda names: len({*names}) == 1, zip(*folders, strict=False))
        depth = len(_absolute(root).parts if root else [*shared])
        for file, folder in zip(own, folders, strict=True):
            video = "/".join([*folder[depth:], stem])
            if _absolute(found.setdefault(video, file)) != _absolute(file):
                raise UserError(f"{found[video]} and {file} are both video {video}. Keep one.")
    return dict(sorted(found.items()))


def match_ids(wanted: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Pair each wanted id with a known one, one to one; ids without a partner are left out.

    Equal ids pair first. The rest may differ by ActivityNet's `v_`, by a file ending, or by
    folders in front: `D:/study/day1/cam.mp4` is `day1/cam` or `cam`, but never `day2/cam`.
    """
    left, right = set(wanted), set(known)
    pairs = {name: name for name in left & right}
    for same_folders in (True, False):
        if not (unpaired := left - pairs.keys()):
            break
        links = _links(unpaired, right - {*pairs.values()}, same_folders)
        ones, others = Counter(one for one, _ in links), Counter(other for _, other in links)
        pairs |= {one: other for one, other in links if ones[one] == others[other] == 1}
    return pairs


def named_in(ids: Iterable[str], others: Iterable[str]) -> set[str]:
    """Those of `ids` that are, or may be, the same video as one of `others`."""
    ids, others = set(ids), set(others)
    pairs = match_ids(others, ids)
    doubtful = _links(others - pairs.keys(), ids, False) + _links(others, ids, True)
    return {*pairs.values(), *(name for _, name in doubtful)}


def spellings(ids: Iterable[str]) -> dict[str, list[str]]:
    """The ids of one file, by the first spelling of each video: `r00` and `r00.mp4` are one."""
    groups = defaultdict(list)
    for name in ids:
        groups[_without_ending(name)].append(name)
    videos: dict[str, list[str]] = {}
    for bare, names in groups.items():
        # `a.mp4` and `a.avi` may well be two recordings.
        endings = {clean(name)[len(bare) :].lower() for name in names} - {""}
        videos |= {names[0]: names} if len(endings) < 2 else {name: [name] for name in names}
    return videos


def bare_id(name: str) -> str:
    """What all spellings of an id share. Videos in different folders may share it too."""
    return _parts(name)[-1]


def _links(left: set[str], right: set[str], same_folders: bool) -> list[tuple[str, str]]:
    """The pairs whose paths are equal or, unless `same_folders`, of which one ends the other."""
    if not left:
        return []
    paths = {name: _parts(name) for name in left}
    bare = {parts[-1] for parts in paths.values()}
    whole, ends = defaultdict(list), defaultdict(list)
    for name in right:
        if (parts := _parts(name))[-1] in bare:
            whole[parts].append(name)
            for cut in range(1, len(parts)):
                ends[parts[cut:]].append(name)
    links = []
    for name, parts in paths.items():
        partners = [*whole[parts]]
        if not same_folders:
            partners += ends[parts] + [o for n in range(1, len(parts)) for o in whole[parts[n:]]]
        links += [(name, partner) for partner in partners]
    return links


def _parts(name: str) -> tuple[str, ...]:
    *folders, last = _without_ending(name).split("/")
    return (*(folder for folder in folders if folder not in ("", ".")), _PREFIX.sub("", last))


def _without_ending(name: str) -> str:
    return _ENDING.sub("", clean(name).replace("\\", "/"))


def _absolute(path: PurePath) -> PurePath:
    """Paths inside an annotation file are another machine's, and stay as they are."""
    return Path(os.path.normpath(path.absolute())) if isinstance(path, Path) else path
