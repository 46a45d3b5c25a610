"""Filling a folder with the features of many videos, alone or as one of several ranks."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from dist_sstal.cluster.device import choose_device
from dist_sstal.cluster.place import own_place
from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.files import DRAFT_SUFFIX, drafting
from dist_sstal.formats.extractor_record import Extractor, read_extractor, write_extractor
from dist_sstal.memory import keep_freed_memory
from dist_sstal.video.extractor import VideoFeatures

DEFAULT_BACKBONE = "facebook/dinov2-small"


def extract_into(
    out: Path,
    videos: Mapping[str, Path],
    flags: Mapping[str, Any],
    like: Extractor | None = None,
    device: str = "auto",
) -> str:
    """Write this rank's share of `videos`. `flags` left out are those of `like`, or the folder."""
    rank, ranks, _ = own_place()
    before = _recorded(out)
    _check_ids(out, videos)
    kept = usual.model_dump(exclude={"checksum", "window"}) if (usual := like or before) else {}
    if "size" in flags:  # which version 1 lacks
        kept.pop("version", None)
    settings: dict[str, Any] = {"backbone": DEFAULT_BACKBONE} | kept | dict(flags)
    keep_freed_memory()
    features_of = VideoFeatures.of(**settings, device=choose_device(device))
    if like and not like.same_features(features_of.extractor):
        raise UserError(
            f"--like asks for {like}, but this is {features_of.extractor}. "
            "Leave out the other flags, or restore that backbone."
        )
    _claim(out, features_of.extractor)

    # Share before skipping, or ranks that start at different times would disagree.
    own = {path: out / f"{video}.npy" for video, path in list(videos.items())[rank::ranks]}
    waiting, unreadable = [path for path, target in own.items() if not target.exists()], []
    for path in tqdm(waiting, "Extracting", unit=" videos", disable=rank > 0, delay=2):
        try:
            features, _ = features_of(path)
        except UserError as error:
            with tqdm.external_write_mode():
                tell(str(error))
            unreadable.append(str(path))
            continue
        for folder in own[path].relative_to(out).parents[:-1]:  # each may be given to pack alone
            write_extractor(out / folder, features_of.extractor)
        with drafting(own[path]) as draft, draft.open("wb") as file:
            np.save(file, features)
    summary = (
        f"Extracted {len(waiting) - len(unreadable):,} videos into {out}; "
        f"{len(own) - len(waiting):,} were there already. Extractor: {features_of.extractor}"
    )
    if unreadable:
        tell(summary)
        raise UserError(
            f"{len(unreadable):,} of {len(own):,} videos could not be read: {some_of(unreadable)}. "
            "Mend or remove them, and run the same command again."
        )
    return summary


def _check_ids(out: Path, videos: Mapping[str, Path]) -> None:
    """A video's id becomes a path when a namesake arrives. It must not then be there twice."""
    for video in videos:
        *folders, name = video.split("/")
        shorter = ("/".join([*folders[cut:], name]) for cut in range(1, len(folders) + 1))
        for earlier in shorter:
            if earlier not in videos and (file := out / f"{earlier}.npy").exists():
                raise UserError(
                    f"Several videos are now called {name}, and {file} may be of any of them. "
                    f"Delete it, or move it to its video's path, such as {out / video}.npy."
                )


def _recorded(out: Path) -> Extractor | None:
    """The folder's extractor, if it has one yet. Refuses any other content."""
    if out.is_file():
        raise UserError(f"--out {out} is a file. Choose another --out.")
    # List first: another rank writes the record before any features.
    held = sorted(entry.name for entry in out.glob("*") if entry.suffix != DRAFT_SUFFIX)
    extractor = read_extractor(out)
    if held and not extractor:
        raise UserError(f"--out {out} holds {some_of(held)}, not from extract. Choose another.")
    return extractor


def _claim(out: Path, extractor: Extractor) -> None:
    if not (before := _recorded(out)):
        write_extractor(out, extractor)
    elif not before.same_features(extractor):
        raise UserError(
            f"{out} holds features of {before}, not of {extractor}. Choose another --out."
        )
