"""Packing features and annotations for training."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import InstanceOf

from dist_sstal.api.annotations import Annotations, Columns, Holdout, Names, Unit, read_entries
from dist_sstal.api.arguments import Count, Location, Positive, command, items
from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry
    from dist_sstal.formats.extractor_record import Extractor
    from dist_sstal.store.reader import PackedData

type Features = Location | InstanceOf[Mapping]


@command
def pack(
    *,
    features: Features | None = None,
    annotations: Annotations | None = None,
    out: Location,
    stride: Positive | None = None,
    window: Positive | None = None,
    fps: Positive | None = None,
    train_subset: str | None = None,
    eval_subset: str | None = None,
    holdout: Holdout | None = None,
    unlabeled: Features | None = None,
    columns: Columns | None = None,
    background: Names | None = None,
    tiers: Names | None = None,
    point_seconds: Positive | None = None,
    unit: Unit | None = None,
    label_fps: Positive | None = None,
    channels: Count | Names | None = None,
    pool: Count | None = None,
    stretch: bool = False,
    skip_missing: bool = False,
    float16: bool = False,
    update: bool = False,
    replace_labels: bool = False,
    new_classes: Names | None = None,
    workers: Count | None = None,
    shard_mb: Positive = 256,
) -> str:
    """Pack feature files and annotations into WebDataset shards for training.

    The same command again resumes it.

    Args:
        features: A folder with one .npy, .npz, .pt or .csv file a video, one HDF5 file, or
            WebDataset shards such as 'part-{00..99}.tar'. In Python, also arrays by id.
        annotations: A table, ActivityNet's JSON, a file of BORIS, ELAN, Audacity, Raven, VIA or
            Label Studio, frame-wise labels, or a folder of such files. In Python, also a list.
        out: The folder to create.
        stride: Frames from one feature row to the next. By default, what extract recorded, or 1.
        window: Frames that one row covers. By default, the stride.
        fps: The frame rate of videos that state none. A table with a clock needs none.
        train_subset: The subset to train on. By default, the one called train or training.
        eval_subset: The subset to score on. By default, the only other one with actions.
        holdout: Without subsets, the videos to score on, as a share (0.2) or a file of ids.
        unlabeled: Features whose videos, if they have no entry, join the unlabelled pool.
        columns: A table's headings, as video=COL,start=COL,end=COL,label=COL.
        background: The labels that are not actions, with commas between.
        tiers: The ELAN tiers or VIA attributes that hold the actions, with commas between.
        point_seconds: The length to give point events, which otherwise count for nothing.
        unit: What a table's times count: seconds, milliseconds, frames (from 1) or frames0.
        label_fps: The rate at which annotations count frames, if it is not --fps.
        channels: The columns of tables to use, with commas between, or the width of arrays.
        pool: Rows to pool into one. By default 1, unless actions span many hundreds of rows.
        stretch: Spread each video's rows over its stated duration, for resized features.
        skip_missing: Leave out annotated videos that have no features.
        float16: Store float16, which halves the size.
        update: Add videos or labels to the packed data in --out. Old shards stay as they are.
        replace_labels: Let --update replace the labels that a video already has.
        new_classes: Classes that --update may add although they resemble old ones.
        workers: Shards to write at a time. By default, one a core up to 8.
        shard_mb: The size of a shard, in MiB of feature files.
    """
    from dist_sstal.formats.annotations import under_known_ids
    from dist_sstal.packing import pipeline
    from dist_sstal.packing.out_folder import PackFolder
    from dist_sstal.packing.plan import plan
    from dist_sstal.packing.sources import find_sources
    from dist_sstal.packing.subsets import for_training
    from dist_sstal.packing.time_base import Extraction, extractor_records

    def read(fps: float | None) -> dict[str, Entry]:
        if annotations is None:
            return {}
        return read_entries(
            annotations,
            columns,
            fps,
            background,
            holdout,
            tiers=tiers,
            point_seconds=point_seconds,
            unit=unit,
            label_fps=label_fps,
            settled=_evaluating(old),
            for_training=True,
        )

    if not update and (annotations is None or not features):
        raise UserError("pack needs --features and --annotations. See --help.")
    if annotations is None and not unlabeled:
        raise UserError("pack needs --annotations or --unlabeled. See --help.")
    if (replace_labels or new_classes) and not update:
        flag = "--replace_labels" if replace_labels else "--new_classes"
        raise UserError(f"{flag} goes with --update. Add that, or leave it out.")
    options = pipeline.Options(
        channels=_channels(channels),
        pool=pool,
        float16=float16,
        workers=workers,
        shard_bytes=int(shard_mb * 2**20),
        replace_labels=replace_labels,
        holdout=bool(holdout),
        new_classes=items(new_classes or ()),
    )
    folder = PackFolder(Path(out))
    with folder.claimed():
        old = folder.old if update else None
        if update and not old:
            raise UserError(f"{out} holds no packed data to update. Leave out --update.")
        entries = read(fps)
        besides = _path(annotations)  # they may lie among the features
        found = find_sources(features, besides) if features else {}
        same = unlabeled is features or (_path(features) and unlabeled == features)
        others = found if same else find_sources(unlabeled, besides) if unlabeled else {}
        entries = under_known_ids(entries, [*found, *(old.ids if old else ())])
        drawn = bool(old and holdout)
        train, evaluation = for_training(entries, train_subset, eval_subset, drawn)
        records: dict[object, Extractor | None] = {}
        for given, own in ((features, found), (unlabeled, others)):
            records |= extractor_records(_path(given), own.values()) if own else {}
        extraction = Extraction.of(records, old, stride, window, fps, stretch)
        if (made := extraction.extractor) and fps not in (None, made.fps) and _in_seconds(read):
            raise UserError(f"--fps {fps:g}: the features come from {made}. Leave it out.")
        chosen = plan(entries, train, evaluation, found, others, skip_missing, old)
        return (pipeline.update if old else pipeline.write)(chosen, folder, extraction, options)


def _path(given: object) -> Path | None:
    return Path(given) if isinstance(given, str | PathLike) else None


def _channels(given: int | Names | None) -> int | list[str] | None:
    if given is None or isinstance(given, int):
        return given
    names = items(given)
    if len(names) == 1 and names[0].isdecimal() and int(names[0]):
        return int(names[0])
    if not names or len({*names}) < len(names):
        raise UserError(f"--channels {given}: give a number, or each column's heading once.")
    return names


def _evaluating(old: PackedData | None) -> dict[str, bool]:
    """For each video that is packed with labels, whether it is held out."""
    from dist_sstal.store.manifest import Role

    roles = zip(old.ids, old.index.role.tolist(), strict=True) if old else ()
    return {video: role == Role.EVALUATION for video, role in roles if role != Role.UNLABELED}


def _in_seconds(read: Callable[[None], object]) -> bool:
    """Whether annotations can be read without --fps. Those that count frames need their own."""
    with suppress(UserError):
        read(None)
        return True
    return False
