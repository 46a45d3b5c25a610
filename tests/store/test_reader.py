import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import webdataset

from dist_sstal.errors import UserError
from dist_sstal.store.reader import PackedData
from tests.helpers import pack_videos, tiny_videos


def test_any_webdataset_reader_opens_the_shards(tiny_data):
    shards = sorted(map(str, tiny_data.glob("*.tar")))
    samples = list(webdataset.WebDataset(shards, shardshuffle=False))
    assert len(shards) > 2
    for sample, video in zip(samples, tiny_videos(), strict=True):
        assert json.loads(sample["json"])["id"] == video.id
        assert b"walk" not in sample["json"]
        assert np.array_equal(np.load(io.BytesIO(sample["npy"])), video.features)


def test_videos_come_back_whole_with_mixed_float_types(tmp_path):
    videos = tiny_videos()
    videos[1] = replace(videos[1], id="a.b é/../c", features=videos[1].features * np.float32(1e9))
    data = PackedData(pack_videos(tmp_path / "data", videos))
    for number, video in enumerate(videos):
        assert data.ids[number] == video.id
        assert np.array_equal(data.features(number), video.features)
        assert np.array_equal(data.actions(number).segments, video.actions.segments)
        assert data.actions(number).labels == video.actions.labels


def test_a_byte_changed_after_a_first_read_is_caught(tiny_data, tmp_path):
    data = PackedData(shutil.copytree(tiny_data, tmp_path / "data"))
    data.features(0)
    with (data.folder / "shard-000000.tar").open("r+b") as shard:
        shard.seek(data.index.offset[0] + 1001)
        shard.write(b"\x7e")
    with pytest.raises(UserError, match=r"shard-000000\.tar is damaged: video v0"):
        data.features(0)


@pytest.mark.parametrize(
    "name", ["shard-000001.tar", "manifest.json", "ids.json", "labels.safetensors"]
)
def test_a_cut_file_is_refused_by_name(tiny_data, tmp_path, name):
    path = shutil.copytree(tiny_data, tmp_path / "data") / name
    path.write_bytes(path.read_bytes()[:-8])
    with pytest.raises(UserError, match=name):
        PackedData(path.parent)


def test_shards_are_the_bytes_that_webdataset_writes(tiny_data):
    shard, again = tiny_data / "shard-000000.tar", io.BytesIO()
    with webdataset.TarWriter(again, encoder=False, mtime=0) as writer:
        for sample in webdataset.WebDataset([str(shard)], shardshuffle=False):
            writer.write(sample)
    assert again.getvalue() == shard.read_bytes()


def test_stretches_and_ignored_spans_come_back_by_video(tiny_data, tmp_path):
    videos, marked = tiny_videos(), np.array([[0.0, 9.5], [20, 30]])
    videos[1] = replace(videos[1], stretches=marked, ignored=marked[:1] + 1)
    videos[2] = replace(videos[2], ignored=marked)
    data = PackedData(pack_videos(tmp_path / "data", videos, shard_bytes=60_000))
    assert data.partly_labeled.tolist() == [1]
    assert np.array_equal(data.stretches(1), marked)
    assert data.stretches(0) is data.stretches(2) is None
    ignored = [data.ignored(video).tolist() for video in range(4)]
    assert ignored == [[], [[1, 10.5]], marked.tolist(), []]
    assert data.fingerprint != PackedData(tiny_data).fingerprint
