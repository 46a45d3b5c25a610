"""`pack` with an extractor's record, in parallel, resumed and updating."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import webdataset

from dist_sstal.cli import main
from dist_sstal.formats.extractor_record import Extractor, write_extractor
from dist_sstal.formats.features import FeatureSource
from dist_sstal.packing.out_folder import PackFolder
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData, is_packed
from dist_sstal.store.verify import verify_shards

PACK = "pack --features features --annotations a.csv --unlabeled features --fps 2 --shard_mb 0.004"
UPDATE = "pack --update --out data"
HEADER = "video,start,end,label,subset\n"
TABLE = HEADER + "a,1,2,run,train\nb,3,4,sit,train\nc,1,3,run,train\nt,5,6,run,test\n"
EXTRACTOR = Extractor(backbone="net", checksum="0" * 16, fps=8, stride=4, window=4)
# Runs a command, and dies as under SIGKILL just before its nth rename.
KILLED = """
import itertools, os, signal, sys
from dist_sstal.cli import main
changes = itertools.count(1)
def hook(event, _):
    if event == "os.rename" and next(changes) == int(sys.argv[1]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.dont_write_bytecode = True
sys.addaudithook(hook)
main(sys.argv[2:])
"""


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(TABLE)
    extract("features", "abctuvw")


def values(name, seed=0):
    return (
        np.random.default_rng([ord(name), seed]).normal(size=(20 + ord(name) % 5, 3)).astype("f4")
    )


def extract(folder, names, seed=0):
    Path(folder).mkdir(exist_ok=True)
    for name in names:
        np.save(f"{folder}/{name}.npy", values(name, seed))


def run(command):
    main(command.split())


def run_killed(command, change):
    words = [sys.executable, "-c", KILLED, str(change), *command.split(), "--workers=1"]
    assert subprocess.run(words, capture_output=True).returncode == -signal.SIGKILL


def files(folder="data"):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


def shard_times():
    return {path.name: path.stat().st_mtime_ns for path in Path("data").glob("*.tar")}


def held():
    """Each video's role and labels, once its features have proved right."""
    data = PackedData("data")
    verify_shards(data)
    assert all(np.array_equal(data.features(n), values(name)) for n, name in enumerate(data.ids))
    return {
        name: (Role(data.index.role[n]).name[0], *data.actions(n).labels)
        for n, name in enumerate(data.ids)
    }


BEFORE = {"a": ("L", "run"), "b": ("L", "sit"), "c": ("L", "run"), "t": ("E", "run")}
BEFORE |= dict.fromkeys("uvw", ("U",))


def test_the_extractors_clock_counts(refusal):
    write_extractor(Path("features"), EXTRACTOR)
    Path("a.csv").write_text("video,start,end,label,fps,video_duration\na,1,2,run,29.97,11\n")
    command = "pack --features features --annotations a.csv --out data"
    for flag in ("--stride 2", "--window 16", "--fps 30", "--stretch"):
        assert refusal(run, f"{command} {flag}").startswith(f"dist-sstal: {flag}: ")
    extract("more", "x")
    assert "more comes from an unrecorded" in refusal(run, f"{command} --unlabeled more")
    write_extractor(Path("more"), EXTRACTOR.model_copy(update={"checksum": "1" * 16}))
    assert "checksum 11111111" in refusal(run, f"{command} --unlabeled more")
    write_extractor(Path("more"), EXTRACTOR.model_copy(update={"backbone": "moved"}))
    run(f"{command} --unlabeled more --stride 4")
    data = PackedData("data")
    assert data.manifest.extractor == EXTRACTOR
    assert (data.index.fps.tolist(), data.index.duration.tolist()) == ([8, 8], [11, 10])
    extract("other", "y")
    assert "but data from net" in refusal(run, f"{UPDATE} --unlabeled other")


def test_labels_that_count_frames_keep_their_own_rate(refusal):
    write_extractor(Path("features"), EXTRACTOR)
    Path("labels").mkdir()
    Path("labels/a.txt").write_text("background\n" * 30 + "run\n" * 300)
    command = "pack --features features --annotations labels --out data --fps"
    assert "covers 11 s, but its annotations state 33 s" in refusal(run, f"{command} 10")
    run(f"{command} 30")
    data = PackedData("data")
    assert (data.timeline(0).fps, data.actions(0).segments.tolist()) == (8, [[1, 11]])


def test_the_bytes_do_not_depend_on_the_workers():
    run(f"{PACK} --out data --workers 1")
    run(f"{PACK} --out other --workers 4")
    assert files() == files("other") and len(shard_times()) == 5
    assert held() == BEFORE


@pytest.mark.parametrize(("change", "reused"), [(3, 2), (9, 5)])
def test_a_killed_pack_goes_on_where_it_was(change, reused):
    run_killed(f"{PACK} --out data", change)
    before = shard_times()
    assert not is_packed("data")
    run(f"{PACK} --out data")
    run(f"{PACK} --out other")
    assert files() == files("other")
    assert len(before.items() & shard_times().items()) == reused


def test_a_resumed_pack_notices_other_inputs():
    extract("features", "a", seed=1)
    run_killed(f"{PACK} --out data", 9)
    extract("features", "a")
    changed = PACK.replace("--unlabeled features", "")
    run(f"{changed} --out data")
    run(f"{changed} --out other")
    assert files() == files("other")


def test_long_work_outlasts_a_refusal(refusal, monkeypatch):
    monkeypatch.setattr("dist_sstal.packing.out_folder.WORTH_KEEPING", 1000)
    monkeypatch.setattr("dist_sstal.packing.channels.SAMPLE_FILES", 1)
    np.save("features/t.npy", values("t") * np.nan)
    assert "t.npy has a value that is NaN" in refusal(run, f"{PACK} --out data --workers 1")
    extract("features", "t")
    read, names = FeatureSource.load, set()
    monkeypatch.setattr(
        FeatureSource, "load", lambda s, *a, **k: names.add(s.path.stem) or read(s, *a, **k)
    )
    run(f"{PACK} --out data")
    assert names == {"a", "t"} and held() == BEFORE


def test_only_the_same_data_may_be_in_out(refusal, capsys):
    run(f"{PACK} --out data")
    before = files(), shard_times()
    os.utime("features/a.npy", (0, 0))
    run(f"{PACK} --out data")
    assert "Already packed" in capsys.readouterr().out
    for flag in ("--float16", "--window 2", "--fps 3"):
        assert "holds other packed data" in refusal(run, f"{PACK} --out data {flag}")
    Path("a.csv").write_text(TABLE.replace("3,4", "3,5"))
    assert "holds other packed data" in refusal(run, f"{PACK} --out data")
    Path("a.csv").write_text(TABLE)
    extract("features", "w", seed=1)
    assert "holds other packed data" in refusal(run, f"{PACK} --out data")
    assert (files(), shard_times()) == before
    Path("features/manifest.json").write_text("{}")
    assert "not an empty folder" in refusal(run, f"{PACK} --out features")
    assert len(files("features")) == 8


def test_two_packs_cannot_write_one_folder():
    with PackFolder(Path("data")).claimed():
        words = [sys.executable, "-m", "dist_sstal", *PACK.split(), "--out=data"]
        assert b"Another pack is writing" in subprocess.run(words, capture_output=True).stderr


def test_corrected_detections_label_a_packed_video():
    run(f"{PACK} --out data")
    before, fingerprint = shard_times(), PackedData("data").fingerprint
    Path("data/notes.txt").write_text("mine")
    Path("new.csv").write_text("video,start,end,label,score\nv.mp4,2,4.5,'=hop,0.9\nw,,,,\n")
    run(f"{UPDATE} --annotations new.csv")
    assert held() == BEFORE | {"v": ("L", "=hop"), "w": ("L",)}
    data, once = PackedData("data"), files()
    assert data.actions(data.ids.index("v")).segments.tolist() == [[2, 4.5]]
    assert shard_times() == before and data.fingerprint != fingerprint
    assert len(once) == len(before) + 5
    run(f"{UPDATE} --annotations new.csv")
    assert files() == once


@pytest.mark.parametrize("change", [None, 2, 7])
def test_an_update_adds_videos_or_leaves_the_old_data_whole(change):
    run(f"{PACK} --out data")
    before = shard_times()
    extract("features", "dsx")
    Path("a.csv").write_text(TABLE + "d,1,2,fly,train\nu,1,2,sit,train\ns,1,2,sit,test\n")
    if change:
        run_killed(f"{PACK} --out data --update", change)
        assert held() == BEFORE
    run(f"{PACK} --out data --update")
    assert held() == BEFORE | {"d": ("L", "fly"), "u": ("L", "sit"), "s": ("E", "sit"), "x": ("U",)}
    assert before.items() < shard_times().items() and len(files()) == len(shard_times()) + 4
    shards = sorted(map(str, Path("data").glob("*.tar")))
    samples = list(webdataset.WebDataset(shards, shardshuffle=False))
    assert [int(sample["__key__"]) for sample in samples] == list(range(10))
    for sample in samples:
        name = json.loads(sample["json"])["id"]
        assert np.array_equal(np.load(io.BytesIO(sample["npy"])), values(name))


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("t,1,2,run,", "", "other labels in data: t loses run 5-6 s and gains run 1-2 s."),
        ("t,5,6,run,train", "--replace_labels", "t would move between training and evaluation"),
        ("z,1,2,run,", "", "have no features: z"),
        ("u,100,200,run,", "", "start after their video ends"),
        ("u,1,2,run,", "--stride 2", "--stride 2: data has stride 1"),
        ("u,1,2,run,", "--features more", "u are in data with other features"),
        ("y,1,2,run,", "--features more --fps 2", "[time, 3] is expected"),
    ],
)
def test_an_update_that_would_do_harm_is_refused(refusal, rows, flags, message):
    run(f"{PACK} --out data")
    before = files()
    extract("more", "u", seed=1)
    np.save("more/y.npy", np.ones((20, 4)))
    Path("new.csv").write_text(HEADER + rows)
    assert message in refusal(run, f"{UPDATE} --annotations new.csv {flags}")
    assert files() == before


def test_labels_are_replaced_when_asked(refusal):
    run(f"{PACK} --out data")
    Path("new.csv").write_text("video,start,end,label,fps\nt,1,2,hop,\nb,1,2,hop,4\n")
    run(f"{UPDATE} --annotations new.csv --replace_labels")
    assert held() == BEFORE | {"t": ("E", "hop"), "b": ("L", "hop")}
    data = PackedData("data")
    assert (data.manifest.classes, data.index.fps[:3].tolist()) == (["hop", "run"], [2, 4, 2])
    shutil.rmtree("data")
    assert "no packed data to update" in refusal(run, f"{UPDATE} --annotations new.csv")
