"""Describing packed data, and naming what will hurt a run on it."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from dist_sstal.config import Config, Settings
from dist_sstal.errors import UserError, some_of
from dist_sstal.model.head.matching import FINEST_RANGE, SAME_LENGTH, suits
from dist_sstal.packing.long_actions import LONGEST
from dist_sstal.segments import length
from dist_sstal.store.cautions import cautions, scored_videos
from dist_sstal.store.contents import Contents
from dist_sstal.store.reader import PackedData
from dist_sstal.store.summary import summary
from dist_sstal.store.verify import verify_shards
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.survey import Survey, spaced
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.defaults import resolve

VIDEO_SAMPLE = 20_000
FEW_INSTANCES = 5
_SHOWN = ("steps", "model.width", "model.levels", "batch.row_length")


def report(data: PackedData, given: Settings) -> Iterator[str]:
    """Lines about `data` and a run on it with the `given` settings. Damage is refused."""
    asked = Config.of(given)
    contents = Contents.stored_in(data)
    yield from summary(str(data.folder), data.manifest, contents, Counter())
    verify_shards(data)
    yield f"All {len(data.manifest.shards):,} shards are sound."
    training = TrainingSet(data, choose_labeled(data, asked.labeled, asked.seed), asked.model)
    survey = Survey(training)
    config = resolve(given, survey, ranks=1)
    labeled, total = len(training.labeled), len(training.labeled) + len(training.unlabeled)
    yield f"{labeled:,} of {total:,} training videos keep their labels ({labeled / total:.1%})."
    yield "Recipe: " + ", ".join(f"{key} {config.settings()[key]}" for key in _SHOWN)
    yield from ("", *_class_table(training), "")
    warnings = [
        *cautions(contents),
        *_class_warnings(training),
        *_length_warnings(training, config),
        *_other_warnings(survey, config),
    ]
    yield from [f"Warning: {warning}" for warning in warnings] or ["No warnings."]


def has_positive(segments: np.ndarray, rows: int, config: Config) -> np.ndarray:
    """Whether training gives each action of a whole video a point that is taught to find it."""
    levels, radius = config.model.pyramid, config.loss.center_radius
    taught, lengths = np.zeros(len(segments), bool), length(segments)
    for level in levels:
        # Only the points around an action's centre can suit it.
        reach = min(math.ceil(radius), (rows >> level) + 1)
        nearest = np.round(segments.mean(1) / 2**level).astype(np.int64)
        time = (nearest[:, None] + np.arange(-reach, reach + 1)) << level
        fits = suits(time, np.array(level), segments[:, None], levels, radius)
        actions, _ = (fits := fits & (time >= 0) & (time < rows)).nonzero()
        points, point = np.unique(time[fits], return_inverse=True)
        shortest = np.full(len(points), np.inf)
        np.minimum.at(shortest, point, lengths[actions])
        taught[actions[lengths[actions] <= shortest[point] + SAME_LENGTH]] = True
    return taught


def _class_table(training: TrainingSet) -> Iterator[str]:
    labels, names = training.data.labels, training.data.manifest.classes
    entries, (labeled, scored) = labels.counted, _instances_by_class(training)
    seconds, classes = length(labels.segments[entries]), labels.classes[entries]
    width = max(map(len, [*names, "Class"]))
    yield f"{'Class':<{width}}  labelled  evaluation  shortest s  median s  longest s"
    for number in np.unique(classes):
        low, middle, high = np.percentile(seconds[classes == number], [0, 50, 100])
        counts = f"{labeled[number]:>10,}{scored[number]:>12,}"
        yield f"{names[number]:<{width}}{counts}{low:12.2f}{middle:10.2f}{high:11.2f}"


def _instances_by_class(training: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
    """In the videos that keep their labels, and in the evaluation videos."""
    data, entries = training.data, training.data.labels.counted
    owners, classes = data.labels.owners[entries], data.labels.classes[entries]
    labeled, scored = (
        np.bincount(classes[np.isin(owners, videos)], minlength=len(data.manifest.classes))
        for videos in (training.labeled, scored_videos(data.index))
    )
    return labeled, scored


def _class_warnings(training: TrainingSet) -> Iterator[str]:
    if training.class_agnostic:
        return
    names, (labeled, scored) = training.data.manifest.classes, _instances_by_class(training)
    more = "Label more videos, or raise --labeled."
    for affected, text in (
        (labeled == 0, f"No labelled video shows {{}}, so the model cannot find them. {more}"),
        (
            (labeled > 0) & (labeled < FEW_INSTANCES),
            f"Fewer than {FEW_INSTANCES} labelled instances show {{}}. {more}",
        ),
        (
            (scored == 0) & scored.any(),
            "No evaluation video shows {}, so the score leaves them out. Hold out other videos.",
        ),
    ):
        if affected.any():
            yield text.format(some_of([names[number] for number in np.flatnonzero(affected)]))


def _length_warnings(training: TrainingSet, config: Config) -> Iterator[str]:
    parts = [
        (segments, has_positive(segments, int(training.rows[video]), config))
        for video in spaced(training.labeled, VIDEO_SAMPLE)
        for segments, *_ in [training.labels(video)]
        if len(segments)
    ]
    segments, taught = map(np.concatenate, zip(*parts, strict=True))
    rows, stride = length(segments), config.model.coarsest_stride

    def some(affected: np.ndarray) -> str:
        return f"{affected.sum():,} of {len(affected):,} labelled actions"

    if (short := np.floor(segments[:, 0]) + 1 >= segments[:, 1]).any():
        finer = 2 ** (math.floor(math.log2(1 / np.median(rows[short]))) + 1)
        fix = f"Features extracted at stride {training.data.manifest.stride / finer:g}"
        if (pool := training.data.manifest.layout.pool) > 1:
            fix = f"Packing again with --pool {max(1, pool // finer)}"
        fix = f"--model.resize {training.resize * finer}" if training.resize else fix
        yield (
            f"{some(short)} fall between two rows and get no positive point. "
            f"{fix} would reach at least half of them."
        )
    if (crowded := ~taught & ~short).any():
        yield (
            f"{some(crowded)} get no positive point: shorter actions take those near their "
            f"centres, or none is near. Try --loss.center_radius {2 * config.loss.center_radius:g}."
        )
    coarser = 2 ** max(1, math.ceil(math.log2(rows.max() / LONGEST)))
    pooling = f"Pack again with --pool {training.data.manifest.layout.pool * coarser}."
    # The last level takes all longer actions, but it is made for those up to half this long.
    if (long := rows > 4 * FINEST_RANGE * stride).mean() > 0.02:
        levels = math.ceil(math.log2(np.percentile(rows, 98) / FINEST_RANGE))
        fix = _advice("model.levels", levels) or pooling
        yield f"{some(long)} are too long for the pyramid. {fix}"
    if (cut := rows > config.batch.row_length).any():
        fix = _advice("batch.row_length", config.model.aligned(rows.max())) or pooling
        yield f"{some(cut)} never fit a crop whole. {fix}"


def _advice(key: str, value: int) -> str | None:
    """To try the value, if it is one that the key can take."""
    try:
        Config.of({key: value})
    except UserError:
        return None
    return f"Try --{key} {value}."


def _other_warnings(survey: Survey, config: Config) -> Iterator[str]:
    training, data = survey.training, survey.training.data
    scored = scored_videos(data.index)
    if config.method == "npl" and not len(training.unlabeled):
        yield "There are no unlabelled videos. Pack some with --unlabeled, or pass --labeled."
    if (densest := survey.most_instances(config.batch.row_length)) > config.batch.instances:
        shorter = config.model.aligned(config.batch.row_length * config.batch.instances / densest)
        fix = _advice("batch.instances", densest) or f"Try --batch.row_length {shorter}."
        yield (
            f"A row can hold {densest:,} actions, and crops are cut to fit "
            f"{config.batch.instances:,}. {fix}"
        )
    spans = np.maximum(1, training.rows[scored] / (config.decode.span or np.inf))
    needed = math.ceil((np.diff(data.labels.first)[scored] / spans).max(initial=0))
    if needed > config.decode.detections:
        yield (
            "An evaluation video has more actions than the model may report. "
            f"Try --decode.detections {2 * needed}."
        )
    size = np.sqrt(np.square(survey.channel_statistics).sum(0).mean())
    if not config.model.standardize and not 0.01 < size < 100:
        yield f"Feature values are about {size:.3g} in size. Pass --model.standardize true."
