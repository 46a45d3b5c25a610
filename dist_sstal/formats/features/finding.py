"""Finding the feature files under a folder, and the id of each."""

import re
from collections.abc import Iterator
from pathlib import Path

from dist_sstal.errors import UserError
from dist_sstal.formats.features.arrays import HDF5_ENDINGS, LOADERS, hdf5_videos
from dist_sstal.formats.features.source import TABLE_ENDINGS, FeatureSource, reading

ENDINGS = (*LOADERS, *TABLE_ENDINGS, *HDF5_ENDINGS)
# DeepLabCut writes VIDEODLC_resnet50_PROJECTshuffle1_500, and SLEAP PROJECT.000_VIDEO.analysis.
_DEEPLABCUT = re.compile(r"(.+?)(?:DLC|DeepCut)_.*shuffle\d.*")
_SLEAP = re.compile(r".*?\.\d{3}_(.+)\.analysis")
_OUR_FOLDERS = {"run.json", "crossval.json", ".packing"}  # what marks each
_LISTS_OF_ACTIONS = ({b"video", b"label", b"start", b"end"}, {b"video", b"label", b"count"})


def find_features(path: Path, besides: Path | None = None) -> dict[str, FeatureSource]:
    """The videos in a feature file, an HDF5 file or a folder of them, by id.

    `besides` is a file or folder in there that holds something else, such as the annotations.
    """
    if not path.exists():
        raise UserError(f"{path} does not exist. Check the path.")
    files = feature_files(path, besides) if path.is_dir() else [path]
    found: dict[str, FeatureSource] = {}
    for video, source in _videos(files, path if path.is_dir() else None):
        if video.encode(errors="replace").decode() != video:
            raise UserError(f"The name of {str(source)!a} is not UTF-8. Rename it.")
        if found.setdefault(video, source) is not source:
            raise UserError(f"Both {found[video]} and {source} hold video {video}. Keep one.")
    if not found:
        raise UserError(f"{path} holds no features. Give files that end in {', '.join(ENDINGS)}.")
    return dict(sorted(found.items()))


def feature_files(root: Path, besides: Path | None = None) -> list[Path]:
    found, seen = list[Path](), set[Path]()
    besides = besides.resolve() if besides and besides.resolve() != root.resolve() else None
    for folder, folders, names in root.walk(follow_symlinks=True):
        real, is_ours = folder.resolve(), folder != root and _OUR_FOLDERS & {*names, *folders}
        if real in seen or real == besides or is_ours:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != ".")
        other = besides.name if besides and besides.parent == real else None
        files = (folder / name for name in sorted(names) if name[0] != "." and name != other)
        found += filter(_holds_features, files)
    return found


def _holds_features(file: Path) -> bool:
    ending = file.suffix.lower()
    if ending in TABLE_ENDINGS:
        with file.open("rb") as table:
            headings = {*re.findall(rb"\w+", table.readline(1000).lower())}
        return not any(headings >= signs for signs in _LISTS_OF_ACTIONS)
    if ending in HDF5_ENDINGS and _video_name(file) != file.stem:
        return not file.with_suffix(".csv").exists()  # pose tools write both
    return ending in ENDINGS


def _videos(files: list[Path], root: Path | None) -> Iterator[tuple[str, FeatureSource]]:
    from dist_sstal.formats.id_lists import ids_of  # an exported model needs only NumPy

    named: dict[Path, Path] = {}
    for file in files:
        if (ending := file.suffix.lower()) in HDF5_ENDINGS:
            with reading(file):
                entries = hdf5_videos(file)
            yield from ((entry, FeatureSource(file, entry, len(entries))) for entry in entries)
        elif ending in ENDINGS:
            name = file.with_stem(_video_name(file)) if ending in TABLE_ENDINGS else file
            if named.setdefault(name, file) is not file:
                raise UserError(f"Both {named[name]} and {file} hold video {name.stem}. Keep one.")
    yield from ((video, FeatureSource(named[name])) for video, name in ids_of(named, root).items())


def _video_name(file: Path) -> str:
    match = _DEEPLABCUT.fullmatch(file.stem) or _SLEAP.fullmatch(file.stem)
    return match[1] if match else file.stem
