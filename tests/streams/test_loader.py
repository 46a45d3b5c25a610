"""Rows are checked on videos whose features spell out where they came from."""

import numpy as np
import pytest
import torch

from dist_sstal.augment.background import mix_background
from dist_sstal.augment.noise import perturb
from dist_sstal.augment.scenes import without_scenes
from dist_sstal.augment.views import carry
from dist_sstal.config import Augment
from dist_sstal.packing.synthetic import TIMELINE
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video
from dist_sstal.streams.batch import take
from tests.helpers import loader_of, pack_videos, prepared

VIDEO, ROW, ACTION = range(3)  # channels; ACTION is the class number from 1, or 0
PLAIN = {
    f"augment.{name}": 0 for name in Augment.model_fields if name not in ("crop", "vba_lambda")
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    random, videos = np.random.default_rng(0), []
    for number, rows in enumerate([300, 25, 40, 61, 33, 90, 47, 150]):
        features = np.stack([np.full(rows, number + 1), np.arange(rows), np.zeros(rows)], 1)
        starts = np.arange(random.integers(2, 6), rows - 9, 14)
        classes = random.integers(2, size=len(starts))
        for start, label in zip(starts, classes, strict=True):
            features[start : start + 8, ACTION] = label + 1
        seconds = TIMELINE.to_seconds(np.stack([starts, starts + 8], 1) - 0.5)
        actions = Actions(seconds, ["ab"[label] for label in classes])
        video = (features.astype(np.float32), TIMELINE.fps, TIMELINE.duration(rows), actions)
        videos.append(Video(f"v{number}", Role.LABELED if number < 5 else Role.UNLABELED, *video))
    return pack_videos(tmp_path_factory.mktemp("rows") / "data", videos)


def perturbed(batch, config):
    return perturb(batch.features, batch.view, batch.noise, batch.scenes, config.augment)


def load(data, settings=()):
    survey, config = prepared(data, PLAIN | {"burn_in": 0, "steps": 20} | dict(settings))
    return config, [loaded.batch for loaded in loader_of(survey, config).batches(1)]


def test_crops_are_runs_of_one_video_aligned_and_apart(data):
    config, batches = load(data)
    stride = config.model.coarsest_stride
    for batch in batches:
        for row, (features, crop) in enumerate(zip(batch.features, batch.view.crop, strict=True)):
            for number in range(1, crop.max() + 1):
                (at,) = torch.where(crop == number)
                assert at[0] % stride == 0
                assert (features[at, ROW].diff() == 1).all()
                (video,) = features[at, VIDEO].unique()
                assert (video <= 5) == (row < config.batch.labeled)
            coarse = crop[::stride]
            assert (coarse[1:] * coarse[:-1] * coarse.diff() == 0).all()
            assert not features[crop == 0].any()
    assert np.mean([(batch.view.crop > 0).float().mean() for batch in batches]) > 0.9


@pytest.mark.parametrize(
    "settings", [{}, {"augment.warp": 0.6, "augment.flip": 0.5}, {"batch.instances": 3}]
)
def test_labels_cover_exactly_the_actions_that_the_student_sees(data, settings):
    config, batches = load(data, settings)
    time = torch.arange(config.batch.row_length)[:, None, None]
    for batch in batches:
        rows = config.batch.labeled
        labels = take(batch.labels, slice(rows))
        shown = perturbed(batch, config) * (batch.view.crop > 0)[..., None]
        start, end = carry(labels.segments, batch.view.from_source[:rows]).unbind(-1)
        used = (labels.weight > 0) | labels.ignored
        painted = (((start < time) & (time < end) & used) * (labels.classes + 1)).sum(-1).T
        on_a_boundary = (((time - start).abs() < 1e-3) | ((time - end).abs() < 1e-3)).any(-1).T
        assert ((painted == shown[:rows, :, ACTION]) | on_a_boundary).all()
        assert torch.equal(labels.ignored, used & (labels.segments.diff()[..., 0] < 4))


def test_vba_mixes_in_half_of_another_labelled_videos_background(data):
    config, batches = load(data, {"augment.vba": 1})
    rows = config.batch.labeled
    for batch in batches:
        mixed, real = (
            mix_background(batch.features, batch.background, batch.background_share),
            batch.view.crop[:rows] > 0,
        )
        own = batch.features[:rows][real]
        other = 2 * mixed[:rows][real] - own
        assert (other[:, ACTION] == 0).all()
        assert (other[:, VIDEO] != own[:, VIDEO]).all()
        assert set(other[:, VIDEO].tolist()) <= {1, 2, 3, 4, 5}
        assert torch.equal(mixed[rows:], batch.features[rows:])


def test_feature_shift_moves_channels_by_one_row_either_way(data):
    config, batches = load(data, {"augment.shift": 1})
    moves = set()
    for batch in batches:
        inner = batch.view.crop.roll(1, 1) * batch.view.crop.roll(-1, 1) * batch.view.crop > 0
        moved = perturbed(batch, config) - batch.features
        moves |= set(moved[:, 1:-1, ROW][inner[:, 1:-1]].tolist())
    assert moves == {-1, 1}


def test_crossover_borrows_from_the_same_crop(data):
    config, batches = load(data, {"augment.crossover": 1})
    for batch in batches:
        crossed = perturbed(batch, config)
        assert torch.equal(crossed[..., VIDEO], batch.features[..., VIDEO])
        assert not torch.equal(crossed[..., ROW], batch.features[..., ROW])


def test_cursors_resume_the_same_batches(data):
    survey, config = prepared(data, {"burn_in": 2})
    whole = list(loader_of(survey, config).batches(1))
    resumed = list(loader_of(survey, config, whole[4].cursors).batches(6))
    torch.testing.assert_close([x.batch for x in resumed], [x.batch for x in whole[5:]])


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_only_labelled_rows_are_spared_masking_and_offsets(data, share):
    harsh = {"augment.mask": 0.5, "augment.offset": 1, "augment.spared": share}
    config, batches = load(data, harsh)
    spared = torch.stack([batch.noise.visible.bool().all(1) for batch in batches])
    moved = torch.stack([batch.noise.offset.any(1) for batch in batches])
    assert spared[:, : config.batch.labeled].float().mean() == pytest.approx(share, abs=0.15)
    assert not spared[:, config.batch.labeled :].any()
    assert moved.any() and not (moved & spared).any()


SWAPPED = {"augment.offset": 1, "npl.scenes": True, "model.standardize": False}


def videos_shown(config, batch):
    """What the channel that numbers the videos reads for the student, at real positions by row."""
    shown = perturbed(batch, config)[..., VIDEO]
    return [row[crop > 0] for row, crop in zip(shown, batch.view.crop, strict=True)]


@pytest.mark.parametrize("warp", [0, 0.6])
def test_the_student_sees_every_crop_in_an_unlabelled_videos_scene(data, warp):
    config, batches = load(data, SWAPPED | {"augment.warp": warp})
    rows = [row for batch in batches for row in videos_shown(config, batch)]
    assert all(row.max() - row.min() < 1e-5 for row in rows)
    assert {round(row[0].item(), 4) for row in rows} == {6, 7, 8}


def test_spared_rows_keep_their_scene(data):
    config, batches = load(data, SWAPPED | {"augment.spared": 1, "augment.echo": 1})
    rows = config.batch.labeled
    for batch in batches:
        shown = perturbed(batch, config)
        assert torch.equal(shown[:rows], batch.features[:rows])


def test_the_teacher_sees_every_crop_in_the_labelled_videos_mean_scene(data):
    config, batches = load(data, SWAPPED)
    mean, rows = np.average([1, 2, 3, 4, 5], weights=[300, 25, 40, 61, 33]), config.batch.labeled
    for batch in batches:
        [view] = batch.teacher_views
        seen = without_scenes(batch.features[rows:], view.crop, batch.scenes[rows:])
        assert seen[..., VIDEO][view.crop > 0].numpy() == pytest.approx(mean)


@pytest.mark.parametrize("settings", [{"method": "supervised"}, {"burn_in": 20}])
def test_no_scene_is_unlabelled_in_the_control_or_the_burn_in(data, settings):
    _, batches = load(data, SWAPPED | settings)
    offsets = torch.cat([batch.noise.offset[:, VIDEO] for batch in batches])
    assert set(offsets.round(decimals=4).tolist()) == set(range(-4, 5))


def test_an_echo_is_a_faint_copy_of_the_same_crop(data):
    config, batches = load(data, {"augment.echo": 0.4})
    shares = []
    for batch in batches:
        added = perturbed(batch, config) - batch.features
        for row, real in enumerate(batch.view.crop > 0):
            share = added[row, real, VIDEO] / batch.features[row, real, VIDEO]
            assert share.max() - share.min() < 1e-5
            shares.append(share[0])
    assert (min(shares), max(shares)) == pytest.approx((0, 0.4), abs=0.02)


def test_gain_scales_each_channel_by_a_log_normal_factor(data):
    config, batches = load(data, {"augment.gain": 0.4})
    factors = torch.cat([(perturbed(b, config) / b.features)[:, 0, VIDEO] for b in batches])
    assert factors.log().mean() == pytest.approx(0, abs=0.1)
    assert factors.log().std() == pytest.approx(0.4 * 1.25**0.5, rel=0.15)
