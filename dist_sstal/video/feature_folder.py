"""Filling a folder with the features of many videos, alone or as one of several ranks."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.files import DRAFT_SUFFIX, drafting
from dist_sstal.formats.extractor_record import Extractor, read_extractor, write_extractor
from dist_sstal.video.extractor import VideoFeatures

DEFAULT_BACKBONE = "facebook/dinov2-small"


def extract_into(
    out: Path,
    videos: Mapping[str, Path],
    backbone: str | None = None,
    fps: float | None = None,
    stride: int | None = None,
) -> str:
    """Write this rank's share of `videos`. Settings that are left out are those of the folder."""
    rank, ranks, device = _place()
    if before := _recorded(out):
        backbone = backbone or before.backbone
        fps, stride = fps or before.fps, stride or before.stride
    features_of = VideoFeatures.of(backbone or DEFAULT_BACKBONE, fps, stride, device)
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


def _place() -> tuple[int, int, torch.device]:
    """This rank, the number of ranks and the device, as the launcher's variables give them."""
    # SLURM_NTASKS is also set in a batch script's one process, which must then do all the work.
    names = ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID")
    if "WORLD_SIZE" in os.environ:
        names = ("RANK", "WORLD_SIZE", "LOCAL_RANK")
    rank, ranks, local = (os.environ.get(name, "") for name in names)
    if ranks and not (rank.isdigit() and ranks.isdigit() and int(rank) < int(ranks)):
        raise UserError(f"{names[0]}={rank} with {names[1]}={ranks}: count ranks from 0.")
    device = torch.device("cpu")
    if gpus := torch.cuda.device_count():  # ranks may share one, to decode on more cores
        device = torch.device("cuda", int(local or rank or 0) % gpus)
    return (int(rank), int(ranks), device) if ranks else (0, 1, device)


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
