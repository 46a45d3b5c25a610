"""Users' own WebDataset shards, as its stock writer makes them."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import webdataset

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.verify import verify_shards
from tests.helpers import TINY, instance, tiny_videos
from tests.store.server import cache, serve  # noqa: F401

VIDEOS = tiny_videos()
LABELS = [
    instance(video.id, start, end, label)
    for video in VIDEOS[:3] + VIDEOS[8:]
    for label, (start, end) in zip(video.actions.labels, video.actions.segments, strict=True)
]
PATTERN = "shards/part-{000..002}.tar"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_shards(sample=lambda video: {"npy": video.features}, ending="tar"):
    Path("shards").mkdir()
    with webdataset.ShardWriter(f"shards/part-%03d.{ending}", maxcount=4, verbose=0) as writer:
        for video in reversed(VIDEOS):
            writer.write({"__key__": video.id} | sample(video))
    return PATTERN.replace("tar", ending)


def pack(pattern=PATTERN, **flags):
    given = {"annotations": LABELS, "stride": 8, "window": 16, "fps": 32, "holdout": 0.4} | flags
    return dist_sstal.pack(features=pattern, unlabeled=pattern, out="data", **given)


def assert_holds_the_videos(folder="data"):
    data = PackedData(folder)
    verify_shards(data)
    assert np.bincount(data.index.role).tolist() == [4, 5, 2]
    for video in VIDEOS:
        assert np.array_equal(data.features(data.ids.index(video.id)), video.features)
    return data


def test_from_stock_shards_to_a_score_without_a_copy():
    write_shards()
    assert "3 of your shards are read where they lie" in pack()
    data = assert_holds_the_videos()
    assert not [*Path("data").glob("*.tar")]
    assert "Already packed" in pack()
    result = dist_sstal.train("run", data="data", settings=TINY)
    found = dist_sstal.predict(PATTERN, model="run", all=True, precision="fp32")
    held = [data.ids[video] for video in data.videos(Role.EVALUATION)]
    assert found.keys() == {video.id for video in VIDEOS}
    again = dist_sstal.evaluate(
        [row for row in LABELS if row["video"] in held], {v: found[v] for v in held}
    )
    assert again["average_mAP"] == pytest.approx(result["average_mAP"], abs=1e-3)
    assert result["average_mAP"] > 0


@pytest.mark.parametrize(
    ("sample", "ending", "copied"),
    [
        (lambda v: {"npy": v.features.astype("f8"), "cls": 3, "pyd": print}, "tar", False),
        (
            lambda v: {"__key__": f"x/{v.id}9", "f.npy": v.features, "json": {"id": v.id}},
            "tar",
            False,
        ),
        (lambda v: {"npz": {"feats": v.features}}, "tar", True),
        (lambda v: {"npy": np.ascontiguousarray(v.features.T)}, "tar", True),
        (lambda v: {"npy": np.asfortranarray(v.features)}, "tar", True),
        (lambda v: {"npy": v.features}, "tar.gz", True),
    ],
)
def test_only_shards_that_training_cannot_read_are_copied(sample, ending, copied):
    summary = pack(write_shards(sample, ending))
    assert_holds_the_videos()
    assert bool([*Path("data").glob("*.tar")]) == ("are copied" in summary) == copied


def test_either_folder_may_move_and_damage_is_named():
    write_shards()
    pack("shards")
    Path("both").mkdir()
    shutil.copytree("data", "both/data")
    assert_holds_the_videos("both/data")
    Path("shards").move_into("both")
    data = assert_holds_the_videos("both/data")
    with pytest.raises(UserError, match=r"part-000\.tar is missing.*only points to it"):
        PackedData("data")
    with Path("both/shards/part-000.tar").open("r+b") as shard:
        shard.seek(data.index.offset[0] + 5)
        shard.write(b"\x7e")
    with pytest.raises(UserError, match=r"part-000\.tar is damaged: video v10"):
        data.features(0)


@pytest.mark.parametrize("query", ["", "sig=s3cr3t"])
def test_by_url_and_no_secret_is_stored(serve, query):  # noqa: F811
    write_shards()
    server = serve(Path.cwd())
    server.query = query
    summary = pack(f"{server.url}/{PATTERN}{query and '?'}{query}")
    assert_holds_the_videos()
    assert bool([*Path("data").glob("*.tar")]) == bool(query)
    assert "s3cr3t" not in summary + Path("data/manifest.json").read_text()


def test_an_update_adds_shards():
    write_shards()
    arrays = {video.id: video.features for video in VIDEOS[:3] + VIDEOS[8:]}
    time_base = {"stride": 8, "window": 16, "fps": 32}
    dist_sstal.pack(features=arrays, annotations=LABELS, holdout=0.4, out="data", **time_base)
    assert "5 new videos" in dist_sstal.pack(update=True, unlabeled=PATTERN, fps=32, out="data")
    assert_holds_the_videos()


def test_bad_shards_are_refused():
    write_shards()
    last = Path("shards/part-002.tar")
    whole = last.read_bytes()
    for content in (whole[: whole.index(b"v0.npy") - 1024], whole[:9000], b"text"):
        last.write_bytes(content)
        with pytest.raises(UserError, match=r"part-002\.tar is not a sound"):
            pack()
    with webdataset.TarWriter(str(last)) as writer:
        writer.write({"__key__": "v0", "pyd": VIDEOS[0].features})
    for pattern, message in {
        PATTERN: "sample v0 has v0.pyd. Give it one array",
        "shards/part-{000..003}.tar": "no shard shards/part-003.tar",
        "shards/part-{000,000}.tar": "hold video v10. Keep one",
        f"pipe:touch ran; cat {PATTERN}": "runs a command",
    }.items():
        with pytest.raises(UserError, match=message):
            pack(pattern)
    assert [*Path().iterdir()] == [Path("shards")]


def test_pack_and_check_import_no_torch():
    np.save("a.npy", VIDEOS[0].features)
    Path("b.csv").write_text("time," + ",".join(f"c{n}" for n in range(32)) + "\n0" + ",1" * 32)
    code = (
        "import sys, dist_sstal; dist_sstal.pack(features='.', unlabeled='.', fps=4, out='data', "
        f"annotations={[instance('a', 1, 5, 'run')]}); print(dist_sstal.check('data')); "
        "assert not {'torch', 'webdataset', 'deepspeed'} & sys.modules.keys()"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "shards are sound" in done.stdout and not done.returncode, done.stderr
