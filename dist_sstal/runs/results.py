"""What a finished run hands over: the teacher, its display threshold, detections and score."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from dist_sstal.cluster import collectives
from dist_sstal.config import Config
from dist_sstal.files import write_whole
from dist_sstal.formats.detections import as_json
from dist_sstal.formats.stretches import marked
from dist_sstal.inference.calibration import Sample, calibrated
from dist_sstal.inference.inputs import packed_readers
from dist_sstal.inference.leveling import leveled, share_holding
from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.torch_network import TorchNetwork
from dist_sstal.metrics.average_precision import ByVideo, Stretches, score
from dist_sstal.model.card import ModelCard
from dist_sstal.model.detector import Detector
from dist_sstal.model.model_file import save_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions
from dist_sstal.store.cautions import scored_videos
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.survey import Survey, spaced
from dist_sstal.streams.training_set import ANY_ACTION, TrainingSet

SAMPLE_ROWS, FEWEST_SAMPLED, MOST_SAMPLED = 1 << 18, 8, 32  # of each pool, for thresholds
MOST_CHECKSUMS = 50_000
Result = dict[str, Any]


def model_card(survey: Survey, config: Config) -> ModelCard:
    data = survey.training.data
    rates = np.unique(data.index.fps)
    return ModelCard(
        model=config.model,
        decode=config.decode,
        channels=data.manifest.channels,
        classes=survey.training.classes,
        stride=data.manifest.stride,
        window=data.manifest.window,
        fps=rates[0] if len(rates) == 1 else None,
        layout=data.manifest.layout,
        extractor=data.manifest.extractor,
        labeled_checksums=data.index.checksum[survey.training.labeled[:MOST_CHECKSUMS]].tolist(),
        coexisting=[(a, b) for a, b in np.argwhere(survey.coexisting).tolist()],
        presence=survey.presence.tolist() if config.decode.leveling else [],
        presence_rows=survey.training.rows[survey.videos].min(),
    )


def deliver(
    card: ModelCard, detector: Detector, training: TrainingSet, config: Config, folder: RunFolder
) -> Result | None:
    """Every rank must call this. The main one returns the score, if there is an evaluation set."""
    localizer = fitted(Localizer(card, TorchNetwork(detector, config.precision)), training)
    with collectives.together():
        if collectives.is_main():
            save_model(folder.model, localizer.card, detector.state_dict())

    result, detections, truth = _scored(localizer, training, config)
    with collectives.together():
        if result:
            write_whole(folder.detections, as_json(detections))
            write_whole(folder.truth, truth)
            write_whole(folder.result, orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))
    return result


def note_burn_in(
    card: ModelCard, detector: Detector, training: TrainingSet, config: Config, folder: RunFolder
) -> None:
    """Record the teacher's score before any pseudo label. It is shown, and decides nothing."""
    localizer = fitted(Localizer(card, TorchNetwork(detector, config.precision)), training)
    result = _scored(localizer, training, config)[0]
    with collectives.together():
        if result:
            write_whole(folder.burn_in, orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))


def _scored(
    localizer: Localizer, training: TrainingSet, config: Config
) -> tuple[Result | None, dict[str, Actions], bytes]:
    """On the main rank, the evaluation videos' score, detections and annotation file."""
    data = training.data
    videos = scored_videos(data.index).tolist()
    detections = _detect_together(localizer, data, videos)
    result, annotations = None, b""
    with collectives.together():
        if videos and collectives.is_main():
            truth, stretches = true_actions(data, videos, training.class_agnostic)
            named = {name for own in (*truth.values(), *detections.values()) for name in own.labels}
            result = score(
                truth, detections, config.tiou, stretches=stretches, classes=sorted(named)
            )
            annotations = as_annotations(truth, stretches, data.index.duration[videos])
    return result, detections, annotations


def true_actions(
    data: PackedData, videos: Sequence[int], class_agnostic: bool
) -> tuple[ByVideo, Stretches]:
    """What the videos are scored against, and where."""
    truth = {data.ids[video]: data.actions(video) for video in videos}
    if class_agnostic:
        truth = {v: Actions(a.segments, [ANY_ACTION] * len(a)) for v, a in truth.items()}
    return truth, {data.ids[video]: data.stretches(video) for video in videos}


def fitted(localizer: Localizer, training: TrainingSet) -> Localizer:
    """With a card that knows which classes videos hold, and from which scores to show them."""
    card, network = localizer.card, localizer.network
    plain = Localizer(card.model_copy(update={"presence": []}), network)
    count = int(np.clip(SAMPLE_ROWS / training.rows.mean(), FEWEST_SAMPLED, MOST_SAMPLED))
    pools = [spaced(pool, count) for pool in (training.labeled, training.unlabeled)]
    found = [_detect_together(plain, training.data, videos).values() for videos in pools]
    if card.presence and found[1]:  # people choose to label the videos in which much happens
        presence = np.minimum(card.presence, share_holding(found[1], card))
        card = card.model_copy(update={"presence": presence.tolist()})
    labeled, unlabeled = (
        Sample(
            [leveled(one, training.rows[v], card) for v, one in zip(videos, lists, strict=True)],
            training.class_rates * training.rows[videos].sum(),
        )
        for videos, lists in zip(pools, found, strict=True)
    )
    return Localizer(calibrated(card, labeled, unlabeled if unlabeled.found else None), network)


def _detect_together(
    localizer: Localizer, data: PackedData, videos: Sequence[int]
) -> dict[str, Actions]:
    with collectives.together():
        share = videos[collectives.rank() :: collectives.world_size()]
        own = dict(localizer.each(packed_readers(data, share), quiet=not collectives.is_main()))
    found = {name: a for part in collectives.all_gather_objects(own) for name, a in part.items()}
    return {data.ids[video]: found[data.ids[video]] for video in videos}


def as_annotations(truth: ByVideo, stretches: Stretches, durations: np.ndarray) -> bytes:
    database = {}
    for video, duration in zip(truth, durations.tolist(), strict=True):
        actions = marked(truth[video], stretches[video])
        pairs = zip(actions.labels, actions.segments.tolist(), strict=True)
        annotations = [{"label": label, "segment": segment} for label, segment in pairs]
        database[video] = {"duration": duration, "annotations": annotations}
    return orjson.dumps({"database": database})
