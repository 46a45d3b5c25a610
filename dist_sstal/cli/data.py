"""Commands on annotations, features and detections."""

import math
from collections.abc import Callable
from contextlib import suppress
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

from dist_sstal.errors import UserError

if TYPE_CHECKING:
    from dist_sstal.formats.annotations import Entry
    from dist_sstal.formats.features import FeatureSource


def pack(
    *,
    features: Path | None = None,
    annotations: Path | None = None,
    out: Path,
    stride: float | None = None,
    window: float | None = None,
    fps: float | None = None,
    train_subset: str | None = None,
    eval_subset: str | None = None,
    holdout: str | None = None,
    unlabeled: Path | None = None,
    columns: str | None = None,
    background: str | None = None,
    channels: int | None = None,
    stretch: bool = False,
    skip_missing: bool = False,
    float16: bool = False,
    update: bool = False,
    replace_labels: bool = False,
    workers: int | None = None,
    shard_mb: float = 256,
) -> None:
    """Pack feature files and annotations into WebDataset shards for training.

    The same command again resumes it.

    Args:
        features: A folder with one .npy, .npz, .pt or .csv file a video, or one HDF5 file.
        annotations: ActivityNet or Label Studio JSON, a CSV or TSV table, or a folder of
            THUMOS14's class files or of frame-wise labels.
        out: The folder to create.
        stride: Frames from one feature row to the next. By default, what extract recorded, or 1.
        window: Frames that one row covers. By default, the stride.
        fps: The frame rate of videos that state none.
        train_subset: The subset to train on. By default, the one called train or training.
        eval_subset: The subset to score on. By default, the only other one with actions.
        holdout: Without subsets, the videos to score on, as a share (0.2) or a file of ids.
        unlabeled: Features whose videos, if they have no entry, join the unlabelled pool.
        columns: A table's headings, as video=COL,start=COL,end=COL,label=COL.
        background: The names in frame-wise labels that are not actions, with commas between.
        channels: The width of the features, where their shapes leave it open.
        stretch: Spread each video's rows over its stated duration, for resized features.
        skip_missing: Leave out annotated videos that have no features.
        float16: Store float16, which halves the size.
        update: Add videos or labels to the packed data in --out. Old shards stay as they are.
        replace_labels: Let --update replace the labels that a video already has.
        workers: Shards to write at a time. By default, one a core up to 8.
        shard_mb: The size of a shard, in MiB of feature files.
    """
    from dist_sstal.packing import pipeline as packing
    from dist_sstal.packing.out_folder import PackFolder
    from dist_sstal.packing.plan import plan
    from dist_sstal.packing.subsets import for_training
    from dist_sstal.packing.time_base import Extraction

    def read(fps: float | None) -> dict[str, Entry]:
        return _read_entries(annotations, columns, fps, background, holdout) if annotations else {}

    _check_positive(stride=stride, window=window, fps=fps)
    _check_positive(channels=channels, workers=workers, shard_mb=shard_mb)
    if not (annotations or unlabeled if update else annotations and features):
        needs = "--annotations or --unlabeled" if update else "--features and --annotations"
        raise UserError(f"pack needs {needs}. See --help.")
    if replace_labels and not update:
        raise UserError("--replace_labels goes with --update. Add that, or leave it out.")
    folder = PackFolder(out)
    with folder.claimed():
        old = folder.old if update else None
        if update and not old:
            raise UserError(f"{out} holds no packed data to update. Leave out --update.")
        entries = read(fps)
        train, evaluation = for_training(entries, train_subset, eval_subset)
        found, pool = _videos_in(features, annotations), _videos_in(unlabeled, annotations)
        sources = [path for path in (features, unlabeled) if path]
        extraction = Extraction.of(sources, old, stride, window, fps, stretch)
        if (made := extraction.extractor) and fps not in (None, made.fps) and _in_seconds(read):
            raise UserError(f"--fps {fps:g}: the features come from {made}. Leave it out.")
        chosen = plan(entries, train, evaluation, found, pool, skip_missing, old.ids if old else ())
        options = packing.Options(channels, float16, workers, int(shard_mb * 2**20))
        if old:
            print(packing.update(chosen, folder, extraction, options, replace_labels))
        else:
            print(packing.write(chosen, folder, extraction, options))


def evaluate(
    *,
    annotations: Path,
    detections: Path,
    subset: str | None = None,
    tiou: str = "0.3,0.4,0.5,0.6,0.7",
    json: bool = False,
    per_class: bool = False,
    video_scores: Path | None = None,
    holdout: str | None = None,
    columns: str | None = None,
    fps: float | None = None,
    background: str | None = None,
) -> None:
    """Score detections against annotations, as mAP in percent.

    Args:
        annotations: The truth, in any form that pack reads.
        detections: ActivityNet's result JSON, or the CSV that predict writes.
        subset: The subset to score. By default, the only one with actions besides training.
        tiou: The thresholds, with commas between.
        json: Print one JSON object, unrounded, in place of the table.
        per_class: Give the table a row for each class.
        video_scores: Video-level class scores (JSON) to fuse with the detections.
        holdout: Score the videos that pack held out with the same flag.
        columns: A table's headings, as video=COL,start=COL,end=COL,label=COL.
        fps: The frame rate of annotations that count frames.
        background: The names in frame-wise labels that are not actions, with commas between.
    """
    from dist_sstal.metrics.average_precision import format_score
    from dist_sstal.metrics.evaluation import score_file
    from dist_sstal.packing.subsets import for_scoring

    _check_positive(fps=fps)
    thresholds = _thresholds(tiou)
    entries = _read_entries(annotations, columns, fps, background, holdout)
    result = score_file(detections, entries, for_scoring(entries, subset), thresholds, video_scores)
    print(dumps(result) if json else format_score(result, per_class))


def _read_entries(
    path: Path, columns: str | None, fps: float | None, background: str | None, holdout: str | None
) -> dict[str, Entry]:
    from dist_sstal.formats.annotations import read_annotations
    from dist_sstal.packing.subsets import hold_out

    held = _share_or_file(holdout) if holdout else None
    names = _items(background) if background else None
    entries = read_annotations(path, columns=_headings(columns), fps=fps, background=names)
    return hold_out(entries, held) if held else entries


def _in_seconds(read: Callable[[None], object]) -> bool:
    """Whether annotations can be read without --fps. Those that count frames need their own."""
    with suppress(UserError):
        read(None)
        return True
    return False


def _videos_in(path: Path | None, annotations: Path | None) -> dict[str, FeatureSource]:
    from dist_sstal.formats.features import find_features

    found = find_features(path) if path else {}
    # The annotation table may lie among the features.
    if annotations and (table := found.get(annotations.stem)) and table.path.samefile(annotations):
        del found[annotations.stem]
    return found


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _headings(columns: str | None) -> dict[str, str]:
    pairs = [item.partition("=") for item in _items(columns or "")]
    if not all(heading for _, _, heading in pairs):
        raise UserError(f"--columns {columns}: write video=COL,start=COL,end=COL,label=COL.")
    return {field.strip(): heading for field, _, heading in pairs}


def _thresholds(text: str) -> list[float]:
    try:
        thresholds = sorted({float(item) for item in _items(text)})
    except ValueError:
        thresholds = []
    if not thresholds or not all(0 < threshold <= 1 for threshold in thresholds):
        raise UserError(f"--tiou {text}: give numbers above 0 and up to 1, such as 0.3,0.5.")
    return thresholds


def _share_or_file(holdout: str) -> float | Path:
    try:
        share = float(holdout)
    except ValueError:
        return Path(holdout)
    if not 0 < share < 1:
        raise UserError(f"--holdout {holdout}: give a share between 0 and 1, or a file of ids.")
    return share


def _check_positive(**flags: float | None) -> None:
    for name, value in flags.items():
        if value is not None and not 0 < value < math.inf:
            raise UserError(f"--{name} {value:g}: give a positive number.")
