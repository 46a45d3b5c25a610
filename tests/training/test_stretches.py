from dataclasses import replace

import numpy as np
import pytest
import torch

from dist_sstal.packing.synthetic import TIMELINE
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import Video
from dist_sstal.streams.batch import Instances, Supervision
from dist_sstal.training.supervision import _completed
from tests.helpers import loader_of, logged, pack_videos, prepared, tiny_videos

ROWS = 120


def seconds(*spans):
    return TIMELINE.to_seconds(np.array(spans, float))


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    """One video whose features are its row numbers, labelled from row 20 to row 70."""
    actions = Actions(seconds((10, 25), (30, 40), (65, 80)), ["a"] * 3)
    features = np.arange(ROWS, dtype=np.float32)[:, None].repeat(2, 1)
    video = Video(
        *("v", Role.LABELED, features, TIMELINE.fps, TIMELINE.duration(ROWS), actions),
        stretches=seconds((19.5, 70.5)),
        ignored=seconds((37.5, 50.5)),
    )
    data = pack_videos(tmp_path_factory.mktemp("stretches") / "data", [video])
    survey, config = prepared(data, {"burn_in": 0, "augment.warp": 0})
    assert survey.training.class_rates == pytest.approx([(1 + 2 * 0.5) / 51])
    return [loaded.batch for loaded in loader_of(survey, config).batches(1)]


def test_each_position_is_labelled_unlabelled_or_ignored(batches):
    for batch in batches:
        row, real = batch.features[..., 0], batch.view.crop > 0
        ignored = ~real | ((row > 40) & (row <= 50))  # but not within a known action
        labeled = (row >= 20) & (row <= 70) & ~ignored
        certain = row != 40  # the action's very end
        assert torch.equal((batch.supervision == Supervision.IGNORED)[certain], ignored[certain])
        assert torch.equal((batch.supervision == Supervision.LABELED)[certain], labeled[certain])
        assert len(batch.teacher_views[0].crop) == len(row)


def test_an_action_cut_by_a_stretch_teaches_no_boundary(batches):
    starts = []
    for batch in batches:
        first = batch.labels.segments[..., :1].add(0.25).ceil().clamp(0, 127).long()
        rows = batch.features.take_along_dim(first, 1)[..., 0]
        starts += rows[batch.labels.weight > 0].tolist()
        assert batch.labels.ignored.any()
    assert starts and all(30 <= row <= 36 for row in starts)


def test_labels_outside_the_stretches_change_no_loss(train, tmp_path):
    videos, random = tiny_videos(), np.random.default_rng(0)
    end = min(video.duration for video in videos) / 2
    table = tmp_path / "stretches.csv"
    table.write_text("video,start,end\n" + "".join(f"v{n},0,{end}\n" for n in range(4)))

    def scrambled(video):
        own = video.actions
        kept = own.segments[:, 0] < end
        segments = np.where(own.segments > end, video.duration, own.segments)[kept]
        extra = np.sort(random.uniform(end, video.duration, (9, 2)))
        labels = [*np.array(own.labels)[kept].tolist(), *["walk", "fall", "another"] * 3]
        return replace(video, actions=Actions(np.concatenate([segments, extra]), labels))

    true, other = (
        train(tmp_path / f"{name}-run", {"data": pack_videos(tmp_path / name, v), "labeled": table})
        for name, v in {"true": videos, "other": list(map(scrambled, videos))}.items()
    )
    assert logged(true) == logged(other)
    assert sum(logged(true, "pseudo_labels")) > 0
    again = {"data": tmp_path / "true", "labeled": true / "labeled.txt"}
    assert logged(train(tmp_path / "again", again)) == logged(true)


def test_without_a_teacher_nothing_outside_the_stretches_is_taught(train, tmp_path):
    table = tmp_path / "stretches.csv"
    table.write_text("video,start,end\n" + "".join(f"v{n},0,15\n" for n in range(4)))
    run = train(tmp_path / "run", {"labeled": table, "method": "supervised"})
    assert not any(logged(run, "unlabeled_loss")) and all(logged(run, "labeled_loss"))


def test_a_cut_action_takes_only_its_hidden_end_from_the_teacher():
    def instances(segments, weight, classes):
        weight = torch.tensor([weight]).float()
        return Instances(torch.tensor([segments]), torch.tensor([classes]), weight, weight == 0)

    supervision = torch.full((1, 100), Supervision.UNLABELED, dtype=torch.int8)
    supervision[0, 20:71] = Supervision.LABELED
    own = instances([[19.5, 25], [30, 40], [60, 70.5]], [0, 1, 0], [1, 2, 3])
    pseudo = instances([[5, 21.0], [28, 45], [57, 82]], [1, 1, 1], [0, 0, 0])
    done = _completed(own, pseudo, supervision)
    assert done.segments.tolist() == [[[19.5, 25], [30, 40], [60, 82]]]
    assert (done.weight.tolist(), done.ignored.tolist()) == ([[0, 1, 1]], [[True, False, False]])
    assert done.classes.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("counts", "stretched", "expected"),
    [((1, 3), True, (2, 2)), ((2, 18), True, (3.25, 16.75)), ((1, 3), False, (1, 3))],
)
def test_rates_from_stretches_lose_the_spread_that_chance_explains(
    tmp_path, counts, stretched, expected
):
    labels = ["a"] * counts[0] + ["b"] * counts[1]
    actions = Actions(seconds(*((5 * n + 2, 5 * n + 5) for n in range(len(labels)))), labels)
    video = Video(
        *(
            "v",
            Role.LABELED,
            np.ones((ROWS, 2), "f4"),
            TIMELINE.fps,
            TIMELINE.duration(ROWS),
            actions,
        ),
        stretches=seconds((0.5, 110.5)) if stretched else None,
    )
    training = prepared(pack_videos(tmp_path / "data", [video]))[0].training
    assert training.class_rates * training.labeled_rows.sum() == pytest.approx(expected)
