from dataclasses import replace

import numpy as np
import pytest

from dist_sstal.errors import UserError
from dist_sstal.segments import Actions
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import choose_labeled
from tests.helpers import pack_videos, tiny_videos


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Twenty training videos, of which only v7 and v13 show a rare class."""
    rare = {"v7": ["seven"], "v13": ["thirteen"]}
    videos = []
    for video in tiny_videos(training=20):
        labels = ["common", *rare.get(video.id, [])]
        videos.append(replace(video, actions=Actions(np.tile([1.0, 2], (len(labels), 1)), labels)))
    return PackedData(pack_videos(tmp_path_factory.mktemp("split") / "data", videos))


def test_a_share_covers_every_class_and_varies_with_the_seed(data):
    draws = {tuple(choose_labeled(data, "0.2", seed).videos) for seed in range(5)}
    assert len(draws) > 1
    assert all(len(draw) == 4 and {7, 13} <= set(draw) and max(draw) < 20 for draw in draws)


@pytest.mark.parametrize(("text", "count"), [("10%", 2), ("0,25", 5), ("1", 20), ("0.001", 1)])
def test_shares_as_people_type_them(data, text, count):
    assert len(choose_labeled(data, text, 0).videos) == count


def test_an_evaluation_video_cannot_be_listed(data, tmp_path):
    (tmp_path / "ids.txt").write_text("v1\nv21\n")
    with pytest.raises(UserError, match="lists v21, not among the labelled training videos"):
        choose_labeled(data, str(tmp_path / "ids.txt"), 0)


def test_the_video_that_brings_most_classes_is_preferred(tmp_path):
    shown = ["ab", "aa", "b", "bc", "cd", "c", "d", "d", "b", ""]
    videos = [
        replace(video, actions=Actions(np.tile([1.0, 2], (len(labels), 1)), list(labels)))
        for video, labels in zip(tiny_videos(10, 0), shown, strict=True)
    ]
    data = PackedData(pack_videos(tmp_path / "data", videos))
    assert {tuple(choose_labeled(data, "0.2", seed).videos) for seed in range(8)} == {(0, 4)}


def test_listed_ids_may_be_spelled_as_files(data, tmp_path):
    (tmp_path / "ids.txt").write_text("v12.mp4\nv_v3\nv1\n")
    assert choose_labeled(data, str(tmp_path / "ids.txt"), 0).videos.tolist() == [1, 3, 12]


def test_a_published_split_may_name_videos_that_the_download_lacks(data, tmp_path, caplog):
    path = tmp_path / "video_info_new_0.9.csv"
    path.write_text("video,subset\nv_v2,training\nv_gone,training\nv_v3,training_unlabel\n")
    assert choose_labeled(data, str(path), 0).videos.tolist() == [2]
    assert "1 labelled videos of" in caplog.text
