"""The batch scripts, on a real Slurm with two nodes."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from tests.cluster.ranks import wait_for
from tests.helpers import ROOT, flags, logged

HERE = Path(__file__).parent
TWO_NODES = "--nodes=2 --ntasks-per-node=1"
long = partial(pytest.param, marks=pytest.mark.long)


@pytest.fixture(scope="module")
def clients(namespaces):
    """The folder of the only commands that know this cluster."""
    if not shutil.which("slurmctld", path=f"{os.defpath}:/usr/sbin"):
        pytest.skip("needs Slurm: apt-get install slurmctld slurmd slurm-client munge iproute2")
    with tempfile.TemporaryDirectory() as folder:  # a short path, since it holds a socket
        subprocess.run([HERE / "slurm-local", "up", folder], check=True)
        yield Path(folder) / "bin"
        subprocess.run([HERE / "slurm-local", "down", folder], check=True)


class Slurm:
    """A user who submits from `folder`, with a checkout whose .venv is not activated."""

    def __init__(self, clients, folder):
        self.clients, self.folder = clients, folder
        self.scripts = shutil.copytree(ROOT / "slurm", folder / "checkout/slurm")
        self.command = folder / "checkout/.venv/bin/dist-sstal"
        self.command.parent.mkdir(parents=True)
        self.install("-m dist_sstal")

    def install(self, program):
        self.command.write_text(f'#!/bin/sh\nexec {sys.executable} {program} "$@"\n')
        self.command.chmod(0o755)

    def __call__(self, tool, *words):
        environment = os.environ | {"PATH": f"{self.clients}:{os.defpath}", "MASTER_PORT": "stale"}
        environment.pop("WANDB_SERVICE", None)  # that of pytest's own runs
        command = [self.clients / tool, *words]
        return subprocess.check_output(command, env=environment, cwd=self.folder, text=True).strip()

    def submit(self, resources, name, *words):
        script = self.scripts / f"{name}.sbatch"
        return self("sbatch", "--parsable", "--output=log", *resources.split(), script, *words)

    def ends(self, job):
        """The state and the number of requeues of the job, or of each part of an array."""
        wait_for(lambda: self._is_over(job))
        about = re.findall(r"JobState=(\w+).*?Restarts=(\d+)", self._show(job), re.DOTALL)
        return sorted((state, int(restarts)) for state, restarts in about)

    def _show(self, job):
        return self("scontrol", "show", "job", job)

    def _is_over(self, job):
        return not re.search("JobState=(PENDING|RUNNING|COMPLETING)", self._show(job))

    def wait_until(self, job, condition):
        wait_for(lambda: condition() or self._is_over(job))
        assert condition(), self.log

    def marks(self, pattern):
        return sorted(path.name for path in self.folder.glob(pattern))

    @property
    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture
def slurm(clients, tmp_path):
    return Slurm(clients, tmp_path)


@pytest.fixture
def dry(slurm):
    slurm.install(HERE / "stand_in.py")
    return slurm


@pytest.mark.parametrize(("zero", "scope"), [(0, []), long(2, ["--full"])])
def test_a_warned_job_requeues_and_ends_with_the_same_losses(slurm, tiny, undisturbed, zero, scope):
    recipe, run = {"steps": 60, "zero": zero}, slurm.folder / "a run"
    job = slurm.submit(TWO_NODES, "train", *flags(tiny | recipe | {"out": run}))
    metrics = run / "metrics.jsonl"
    slurm.wait_until(job, lambda: metrics.exists() and metrics.read_text().count("\n") > 7)
    slurm("scancel", "--signal=USR1", *scope, job)
    assert slurm.ends(job) == [("COMPLETED", 1)], slurm.log
    assert "Saved and stopped" in slurm.log and "Traceback" not in slurm.log
    assert logged(run) == logged(undisturbed(**recipe))
    assert (run / "result.json").exists()


@pytest.mark.parametrize(
    ("resources", "cancel", "end"),
    [
        ("", "--signal=USR1 --batch", ("COMPLETED", 1)),
        ("", "--quiet", ("CANCELLED", 0)),
        long("", "--signal=USR1 --full", ("COMPLETED", 1)),
        long("--time=2 --signal=USR1@110", None, ("COMPLETED", 1)),
        long("--time=2 --signal=B:USR1@110", None, ("COMPLETED", 1)),
    ],
)
def test_each_signal_lets_all_ranks_save_and_only_a_warning_requeues(dry, resources, cancel, end):
    job = dry.submit(f"{TWO_NODES} {resources}", "train", "--wait")
    dry.wait_until(job, lambda: len(dry.marks("began-0-*")) == 2)
    if cancel:
        dry("scancel", *cancel.split(), job)
    assert dry.ends(job) == [end], dry.log
    assert dry.marks("saved-*") == ["saved-0", "saved-1"], dry.log


def test_a_job_that_fails_is_not_requeued(dry):
    assert dry.ends(dry.submit(TWO_NODES, "train", "--fail")) == [("FAILED", 0)]


@pytest.mark.parametrize(
    "resources",
    [
        "--ntasks-per-node=1 --gpus-per-node=2 --cpus-per-task=8",
        "--ntasks-per-node=2 --gpus-per-task=1",
        "--gres=gpu:2",
    ],
)
def test_each_gpu_gets_one_rank(dry, resources):
    assert dry.ends(dry.submit(f"--nodes=2 {resources}", "train")) == [("COMPLETED", 0)], dry.log
    assert dry.marks("began-*") == [f"began-0-{rank}" for rank in range(4)]


def test_only_the_warned_part_of_an_array_is_requeued(dry):
    job = dry.submit("--array=1-2", "ablate", "--wait")
    dry.wait_until(job, lambda: len(dry.marks("began-*")) == 2)
    dry("scancel", "--signal=USR1", f"{job}_2")  # the last part has the array's own id
    dry.wait_until(job, lambda: dry.marks("began-1-*"))
    (dry.folder / "release").touch()
    assert dry.ends(job) == [("COMPLETED", 0), ("COMPLETED", 1)], dry.log
    assert (dry.folder / "began-1-2").read_text() == "ablate --part 2/2 --wait"


def test_an_array_shares_the_folds(dry):
    (dry.folder / "release").touch()
    job = dry.submit("--array=1-2", "crossval", "--wait")
    assert dry.ends(job) == [("COMPLETED", 0)] * 2, dry.log
    assert {mark.read_text() for mark in dry.folder.glob("began-*")} == {
        f"crossval --part {n}/2 --wait" for n in (1, 2)
    }


@pytest.mark.long
def test_an_array_writes_the_ablation_tables(slurm, tiny):
    words = flags(tiny | {"out": "tables", "tables": "reweight", "splits": 1})
    assert slurm.ends(slurm.submit("--array=0-1", "ablate", *words)) == [("COMPLETED", 0)] * 2
    assert "Weighted" in (slurm.folder / "tables/tables.md").read_text()


def test_jobs_pack_and_predict(slurm, tiny_run):
    (slurm.folder / "features").mkdir()
    np.save(slurm.folder / "features/clip.npy", np.ones((100, 32), np.float32))
    (slurm.folder / "labels.csv").write_text("video,start,end,label\nclip,1,5,walk\n")
    given = {"features": "features", "annotations": "labels.csv", "out": "data"}
    job = slurm.submit("", "pack", *flags(given | {"stride": 8, "window": 16, "fps": 32}))
    assert slurm.ends(job) == [("COMPLETED", 0)], slurm.log
    job = slurm.submit("", "predict", "data", *flags({"model": tiny_run, "out": "found.json"}))
    assert slurm.ends(job) == [("COMPLETED", 0)], slurm.log
    assert list(json.loads((slurm.folder / "found.json").read_text())["results"]) == ["clip"]
