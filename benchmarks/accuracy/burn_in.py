"""Runs that differ only after the burn-in train it once."""

import shutil
from pathlib import Path
from typing import Any

import orjson

import dist_sstal
from dist_sstal.config import Settings
from dist_sstal.runs.folder import RunFolder
from dist_sstal.store.reader import PackedData
from dist_sstal.training.whole_run import prepare


def finished(out: Path, shared: Path, settings: Settings, changes: Settings) -> dict[str, Any]:
    """The result of `settings | changes`, from the burn-in that `settings` has in `shared`."""
    folder, start = RunFolder(out), RunFolder(shared)
    if not folder.result.exists() and not any(folder.checkpoints.glob("step-*")):
        data = PackedData(settings["data"])
        whole = prepare(data, settings)[1]
        if not start.result.exists():
            # The rate is still held at the end of the burn-in, so it does not depend on the steps.
            assert whole.burn_in <= whole.optimizer.warmup + whole.optimizer.hold
            dist_sstal.train(shared, settings=whole.settings() | {"steps": whole.burn_in})
        out.mkdir(parents=True, exist_ok=True)
        config, labeled = prepare(data, settings | changes)[1], start.labeled.read_text()
        folder.begin(config, data.fingerprint, labeled, settings | changes)
        shutil.copy(start.metrics, folder.metrics)
        shutil.copytree(start.checkpoints, folder.checkpoints, dirs_exist_ok=True)
    if not folder.result.exists():
        dist_sstal.train(out, settings=settings | changes)
    return orjson.loads(folder.result.read_bytes())
