"""Packing features and annotations for training."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.api.annotations import Columns, Holdout, Names, Unit, read_entries
from dist_sstal.api.arguments import Count, Location, Positive, command
from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry
    from dist_sstal.formats.features import FeatureSource


@command
def pack(
    *,
    features: Location | None = None,
    annotations: Location | None = None,
    out: Location,
    stride: Positive | None = None,
    window: Positive | None = None,
    fps: Positive | None = None,
    train_subset: str | None = None,
    eval_subset: str | None = None,
    holdout: Holdout | None = None,
    unlabeled: Location | None = None,
    columns: Columns | None = None,
    background: Names | None = None,
    tiers: Names | None = None,
    point_seconds: Positive | None = None,
    unit: Unit | None = None,
    label_fps: Positive | None = None,
    channels: Count | None = None,
    stretch: bool = False,
    skip_missing: bool = False,
    float16: bool = False,
    update: bool = False,
    replace_labels: bool = False,
    workers: Count | None = None,
    shard_mb: Positive = 256,
) -> str:
    """Pack feature files and annotations into WebDataset shards for training.

    The same command again resumes it.

    Args:
        features: A folder with one .npy, .npz, .pt or .csv file a video, or one HDF5 file.
        annotations: A table, ActivityNet's JSON, a file of BORIS, ELAN, Audacity, Raven, VIA or
            Label Studio, frame-wise labels, or a folder of such files.
        out: The folder to create.
        stride: Frames from one feature row to the next. By default, what extract recorded, or 1.
        window: Frames that one row covers. By default, the stride.
        fps: The frame rate of videos that state none.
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
        channels: The width of the features, where their shapes leave it open.
        stretch: Spread each video's rows over its stated duration, for resized features.
        skip_missing: Leave out annotated videos that have no features.
        float16: Store float16, which halves the size.
        update: Add videos or labels to the packed data in --out. Old shards stay as they are.
        replace_labels: Let --update replace the labels that a video already has.
        workers: Shards to write at a time. By default, one a core up to 8.
        shard_mb: The size of a shard, in MiB of feature files.
    """
    from dist_sstal.formats.annotations import under_known_ids
    from dist_sstal.packing import pipeline
    from dist_sstal.packing.out_folder import PackFolder
    from dist_sstal.packing.plan import plan
    from dist_sstal.packing.subsets import for_training
    from dist_sstal.packing.time_base import Extraction

    def read(fps: float | None) -> dict[str, Entry]:
        if not annotations:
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
        )

    if not (annotations or unlabeled if update else annotations and features):
        needs = "--annotations or --unlabeled" if update else "--features and --annotations"
        raise UserError(f"pack needs {needs}. See --help.")
    if replace_labels and not update:
        raise UserError("--replace_labels goes with --update. Add that, or leave it out.")
    folder = PackFolder(Path(out))
    with folder.claimed():
        old = folder.old if update else None
        if update and not old:
            raise UserError(f"{out} holds no packed data to update. Leave out --update.")
        entries = read(fps)
        found, pool = _videos_in(features, annotations), _videos_in(unlabeled, annotations)
        entries = under_known_ids(entries, [*found, *(old.ids if old else ())])
        train, evaluation = for_training(entries, train_subset, eval_subset)
        sources = [Path(path) for path in (features, unlabeled) if path]
        extraction = Extraction.of(sources, old, stride, window, fps, stretch)
        if (made := extraction.extractor) and fps not in (None, made.fps) and _in_seconds(read):
            raise UserError(f"--fps {fps:g}: the features come from {made}. Leave it out.")
        chosen = plan(entries, train, evaluation, found, pool, skip_missing, old.ids if old else ())
        options = pipeline.Options(channels, float16, workers, int(shard_mb * 2**20))
        if old:
            return pipeline.update(chosen, folder, extraction, options, replace_labels)
        return pipeline.write(chosen, folder, extraction, options)


def _in_seconds(read: Callable[[None], object]) -> bool:
    """Whether annotations can be read without --fps. Those that count frames need their own."""
    with suppress(UserError):
        read(None)
        return True
    return False


def _videos_in(path: Location | None, annotations: Location | None) -> dict[str, FeatureSource]:
    from dist_sstal.formats.features import find_features

    found = find_features(Path(path)) if path else {}
    # The annotation table may lie among the features.
    name = Path(annotations or "").stem
    if annotations and name in found and found[name].path.samefile(annotations):
        del found[name]
    return found
