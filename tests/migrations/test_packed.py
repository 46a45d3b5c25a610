"""Packed data of format 1 keeps the fingerprint that its runs know it by."""

import json
import shutil

import numpy as np

import dist_sstal
from dist_sstal.packing.synthetic import write_synthetic
from dist_sstal.store.reader import PackedData
from dist_sstal.store.verify import verify_shards
from tests.helpers import ROOT

STORED = ROOT / "tests/fixtures/format-1"


def test_the_fingerprint_is_the_one_in_the_run():
    run = json.loads((STORED / "run/run.json").read_text())
    data = PackedData(STORED / "packed")
    assert data.fingerprint == run["data_fingerprint"]
    assert (data.channel_names, data.stretches(0), len(data.ignored(0))) == (None, None, 0)


def test_a_run_on_the_built_in_set_finds_the_same_data(tmp_path):
    write_synthetic(tmp_path / "data")
    assert PackedData(tmp_path / "data").fingerprint == "30730ea9e9ca6cc7"  # as 0.1.0 gave it


def test_an_update_writes_todays_format(tmp_path):
    out = shutil.copytree(STORED / "packed", tmp_path / "data")
    (tmp_path / "new.csv").write_text("video,start,end,label\nc,0,6,[labeled]\nc,2,5,stir\n")
    dist_sstal.pack(update=True, annotations=tmp_path / "new.csv", out=out)
    data, before = PackedData(out), PackedData(STORED / "packed")
    verify_shards(data)
    assert json.loads((out / "manifest.json").read_text())["version"] == 2
    assert data.stretches(data.ids.index("c")).tolist() == [[0, 6]]
    assert all(np.array_equal(data.features(n), before.features(n)) for n in range(4))


def test_a_model_without_channel_names_reads_a_table_by_position(tmp_path):
    values = PackedData(STORED / "packed").features(3).astype("f4")
    rows = np.c_[np.arange(len(values)) / 4, values]
    np.savetxt(tmp_path / "d.csv", rows, delimiter=",", header="time,a,b,c,d", comments="")
    model = dist_sstal.load(STORED / "run")
    assert model(tmp_path / "d.csv") == model(values) != []
