from dataclasses import replace

import numpy as np
import pytest

from dist_sstal.config import Config
from dist_sstal.packing.synthetic import TIMELINE
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import Video
from dist_sstal.streams.class_facts import class_facts
from dist_sstal.streams.rows import row_labels
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.survey import Survey
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.training.defaults import resolve
from dist_sstal.training.schedule import rates_at
from tests.helpers import loader_of, pack_videos, prepared


def video(number, rows, spans, labels):
    actions = Actions(TIMELINE.to_seconds(np.array(spans, float)), list(labels))
    features = np.random.default_rng(number).random((rows, 8), np.float32)
    return Video(
        f"v{number}", Role.LABELED, features, TIMELINE.fps, TIMELINE.duration(rows), actions
    )


def survey_of(folder, videos):
    data = PackedData(pack_videos(folder / "data", videos))
    return Survey(TrainingSet(data, choose_labeled(data, None, 0), Config().model))


def test_short_clips_get_a_shallow_pyramid_and_gentle_augmentation(tmp_path):
    survey = survey_of(tmp_path, [video(n, 12, [(3, 6)], "abcd"[n]) for n in range(4)])
    config = resolve({}, survey, ranks=1)
    assert (config.model.levels, config.augment.shift, config.augment.mask) == (2, 0, 0)
    assert config.augment.offset == 0.25
    assert config.batch.instances >= config.batch.row_length / 12


@pytest.mark.parametrize(("second", "overlapping"), [((12, 32), True), ((40, 60), False)])
def test_overlapping_classes_learn_no_boundary_from_pseudo_labels(tmp_path, second, overlapping):
    survey = survey_of(tmp_path, [video(0, 200, [(5, 25), second], "ab")])
    npl = resolve({}, survey, ranks=1).npl
    assert (npl.dense, npl.regression == 0, npl.weight < 1) == (overlapping,) * 3
    assert not resolve({"model.backbone": "cnn"}, survey, ranks=1).npl.dense


def test_long_actions_get_a_deep_pyramid_and_long_rows(tmp_path):
    config = resolve({}, survey_of(tmp_path, [video(0, 9000, [(100, 1100)], "a")]), ranks=1)
    assert 4 * config.model.coarsest_stride >= 1000 / 2
    assert config.batch.row_length >= 2000


@pytest.mark.parametrize(("ranks", "lanes"), [(1, 4), (2, 4), (4, 4), (3, 6), (16, 16)])
def test_the_default_batch_grows_only_to_fit(tiny_data, ranks, lanes):
    batch = prepared(tiny_data, ranks=ranks)[1].batch
    assert (batch.labeled, batch.unlabeled) == (lanes, lanes)


def test_quotas_follow_what_unlabelled_rows_really_hold(tmp_path):
    first = video(0, 200, [(2, 10), (96, 104)], ["opening", "middle"])
    data = pack_videos(tmp_path / "data", [first, replace(first, id="hidden")])
    survey, config = prepared(data, {"labeled": "0.5", "burn_in": 0, "steps": 150})
    batches = loader_of(survey, config).batches(1)
    crops = [crop for loaded in batches for row in loaded.unlabeled_crops for crop in row]
    _, classes, cut = row_labels(crops, survey.training.hidden_labels)
    middle, opening = np.bincount(classes[~cut]) / sum(crop.rows for crop in crops)
    assert opening < middle / 2
    assert class_facts(survey, config, config.model.coarsest_stride).rates == pytest.approx(
        [middle, opening], rel=0.25
    )


def test_long_dense_recordings_may_yield_more_detections_than_actions(tmp_path):
    spans = [(start, start + 4) for start in range(0, 9000, 6)]
    config = resolve({}, survey_of(tmp_path, [video(0, 9000, spans, "a" * len(spans))]), ranks=1)
    assert config.decode.detections * 9000 / config.decode.span > 2 * len(spans)


def test_channel_statistics_see_the_whole_of_a_long_video(tmp_path):
    long = video(0, 30_000, [(5, 50)], "a")
    long.features[10_000:20_000, 0] = 0.5
    mean, deviation = survey_of(tmp_path, [long]).channel_statistics
    assert mean == pytest.approx(long.features.mean(0), abs=0.03)
    assert deviation == pytest.approx(long.features.std(0), rel=0.1)


@pytest.mark.parametrize(
    ("hold", "shares"),
    [(0, [0.5, 1, 1, 0.854, 0.5, 0.146]), (2, [0.5, 1, 1, 1, 1, 0.5]), (9, [0.5, 1, 1, 1, 1, 1])],
)
def test_the_rate_rises_holds_and_falls(hold, shares):
    settings = {"optimizer.warmup": 2, "optimizer.hold": hold, "optimizer.learning_rate": 1}
    config = Config.of(settings | {"steps": 6, "optimizer.teacher_decay": 0.9})
    rates = [rates_at(step, config).learning.item() for step in range(1, 7)]
    assert rates == pytest.approx(shares, abs=1e-3)


def test_the_light_backbone_is_the_default_unless_a_setting_needs_attention(tiny_data):
    light, named = (prepared(tiny_data, given)[1].model for given in ({}, {"model.window": 9}))
    assert (light.backbone, light.head, light.centering) == ("unet", "shared", 64)
    assert (named.backbone, named.head, named.centering) == ("transformer", "separate", 0)
    assert prepared(tiny_data, {"model.width": 256})[1].model.backbone == "transformer"


def test_steps_follow_a_large_pool_and_a_large_batch(tmp_path):
    survey = survey_of(tmp_path, [video(0, 600, [(100, 120)], "a")])
    usual, wide = (resolve({}, survey, ranks) for ranks in (1, 16))
    assert (usual.steps, usual.burn_in, usual.optimizer.learning_rate) == (1000, 400, 0.002)
    assert (wide.steps, wide.burn_in, wide.optimizer.learning_rate) == (500, 200, 0.004)
    survey.training.unlabeled = np.zeros(10_240, int)  # 3,000 steps of four rows of 512
    large = resolve({}, survey, ranks=1)
    assert (large.steps, large.burn_in) == (400 + 2 * 3000, 400)


def test_a_pair_of_classes_is_twins_only_if_it_often_shares_a_span(tmp_path):
    spans = [(start, start + 10) for start in range(0, 200, 20)]
    chance = [spans[0], *((start + 3, end + 6) for start, end in spans[1:])]
    labels = "a" * 10 + "b" * 5 + "c" * 10
    survey = survey_of(tmp_path, [video(0, 220, spans + spans[5:] + chance, labels)])
    assert np.argwhere(survey.twins).tolist() == [[0, 1], [1, 0]]
    assert survey.coexisting.sum() == 6
    assert survey.overlaps_per_action == 2 * (10 + 5) / 25
    assert resolve({}, survey, ranks=1).npl.weight == 0.1
