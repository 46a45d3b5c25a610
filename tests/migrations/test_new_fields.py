"""Checksums cover the stored bytes, so a field that a later release adds damages nothing."""

import pytest

from dist_sstal.runs import checkpoints
from dist_sstal.store import reader
from tests.helpers import ROOT

STORED = ROOT / "tests/fixtures/format-1"


@pytest.fixture(params=["format 1", "today's"])
def run_and_data(request, tiny_run, tiny_data):
    return (STORED / "run", STORED / "packed") if "1" in request.param else (tiny_run, tiny_data)


def test_checkpoints_and_fingerprints_outlast_a_new_field(run_and_data, monkeypatch):
    class Progress(checkpoints.Progress):
        added: int = 7

    class Manifest(reader.Manifest):
        added: int = 7

    run, data = run_and_data
    newest, before = max((run / "checkpoints").iterdir()), reader.PackedData(data).fingerprint
    monkeypatch.setattr(checkpoints, "Progress", Progress)
    monkeypatch.setattr(reader, "Manifest", Manifest)
    progress, packed = checkpoints.load_newest(newest.parent).progress, reader.PackedData(data)
    assert (f"step-{progress.step:08d}", progress.added) == (newest.name, 7)
    assert (packed.fingerprint, packed.manifest.added) == (before, 7)
