import shutil
from concurrent.futures import ThreadPoolExecutor

import fsspec
import numpy as np
import pytest

from dist_sstal.errors import UserError
from dist_sstal.store.reader import PackedData, is_packed
from dist_sstal.store.verify import verify_shards
from tests.helpers import logged, tiny_videos


def assert_reads_the_videos(location):
    data = PackedData(location)
    for number, video in enumerate(tiny_videos()):
        crop = np.empty((9, 32), "f4")
        data.read_into(crop, number, 5)
        assert np.array_equal(crop, video.features[5:14])
        assert np.array_equal(data.features(number), video.features)


def test_a_bad_connection_and_a_small_cache_change_no_loss(
    server, train, tiny_run, tmp_path, monkeypatch
):
    server.faults = ["drop", "cut", 503, "cut silently", "none"]
    monkeypatch.setenv("DIST_SSTAL_CACHE_GB", "0.0002")
    run = train(tmp_path / "run", {"data": server.url})
    assert logged(run) == logged(tiny_run)
    assert (run / "result.json").read_text() == (tiny_run / "result.json").read_text()


@pytest.mark.parametrize("faults", [["no ranges"], ["flip", "none"]])
def test_servers_without_ranges_and_altered_replies(server, faults):
    server.faults = faults
    assert_reads_the_videos(server.url + "/")


def test_readers_that_share_a_cache_download_each_piece_once(server):
    with ThreadPoolExecutor(4) as ranks:
        list(ranks.map(assert_reads_the_videos, [server.url] * 4))
    pieces = [request for request in server.requests if request[1]]
    assert len(pieces) == len(set(pieces)) > len({path for path, _ in pieces})


def test_the_cache_keeps_to_its_size_and_to_its_own_files(server, cache, monkeypatch):
    monkeypatch.setenv("DIST_SSTAL_CACHE_GB", "0.0001")
    cache.mkdir()
    (cache / "notes.txt").write_text("mine")
    data = PackedData(server.url)
    for video in range(len(data.ids)):
        data.features(video)
        assert 0 < sum(path.stat().st_size for path in cache.glob("*.piece")) <= 100_000
    assert (cache / "notes.txt").read_text() == "mine"
    monkeypatch.setenv("DIST_SSTAL_CACHE_GB", "10GB")
    with pytest.raises(UserError, match="DIST_SSTAL_CACHE_GB is 10GB"):
        PackedData(server.url)


def test_a_damaged_cache_heals(server, cache):
    assert_reads_the_videos(server.url)
    for piece in cache.glob("*.piece"):
        piece.write_bytes(bytes(piece.stat().st_size))
    assert_reads_the_videos(server.url)


def test_damage_on_the_server_is_named(server, tiny_data, tmp_path):
    server.folder = shutil.copytree(tiny_data, tmp_path / "data")
    first = server.folder / "shard-000000.tar"
    first.write_bytes(bytes(first.stat().st_size))
    (server.folder / "shard-000001.tar").unlink()
    data = PackedData(server.url)
    with pytest.raises(UserError, match=r"/shard-000000\.tar is damaged: video v0"):
        data.features(0)
    with pytest.raises(UserError, match=r"/shard-000001\.tar is missing"):
        data.features(data.in_shard(1)[0])
    with pytest.raises(UserError, match=r"000\.tar \(not the tar.*001\.tar \(missing\)\. "):
        verify_shards(data)


@pytest.mark.parametrize(
    ("fault", "message", "requests"),
    [("drop", "in 7 attempts", 7), (403, "Check your access", 1), (404, "not packed data", 1)],
)
def test_retries_are_bounded(server, fault, message, requests):
    server.faults = [fault]
    with pytest.raises(UserError, match=message):
        PackedData(server.url)
    assert len(server.requests) == requests


def test_an_object_store(tiny_data):
    fsspec.filesystem("memory").put(f"{tiny_data}/", "/bucket/set/", recursive=True)
    assert is_packed("memory://bucket/set") and not is_packed("memory://bucket/other")
    assert_reads_the_videos("memory://bucket/set")
    with pytest.raises(UserError, match=r"nostore://set.* cannot be opened"):
        PackedData("nostore://set")


def test_a_pipe_is_only_a_path(tmp_path):
    with pytest.raises(UserError, match="not packed data"):
        PackedData(f"pipe:touch {tmp_path}/ran")
    assert not (tmp_path / "ran").exists()
