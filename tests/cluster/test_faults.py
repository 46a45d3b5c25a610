"""Whatever strikes one rank, all go on or all end, and the cause is told."""

import fcntl
import json
import os
import shutil
import signal
import subprocess
import threading
import time
from functools import partial
from pathlib import Path

import pytest

from dist_sstal.model.model_file import load_model
from tests.cluster.ranks import Fault, finish, launch, poison, saved_steps, send
from tests.helpers import logged


def told_once(ended, message):
    assert ended.codes == [2, 2] and "Traceback" not in ended.output, ended.output
    return ended.output.count(message) == 1


@pytest.mark.parametrize("zero", [0, 2, pytest.param(3, marks=pytest.mark.long)])
def test_a_step_that_is_not_finite_on_one_rank_is_skipped_on_all(tiny, tmp_path, zero):
    settings = tiny | {"out": tmp_path, "zero": zero, "steps": 8, "runtime.accumulate": 2}
    ended = finish(2, settings, Fault(1, [1, 4, 5], poison))
    assert logged(tmp_path, "skipped_steps") == [1, 1, 1, 2, 3, 3, 3, 3]
    # Had either rank applied one, every later loss would be null too.
    assert [step for step, loss in enumerate(logged(tmp_path), 1) if loss is None] == [1, 4, 5]
    assert all(p.isfinite().all() for p in load_model(tmp_path)[1].parameters())
    assert ended.output.count("was skipped") == 1


@pytest.mark.parametrize("zero", [0, 2])
def test_many_such_steps_stop_the_run_and_spare_the_last_good_checkpoint(tiny, tmp_path, zero):
    settings = {"steps": 40, "burn_in": 40, "checkpoint_every": 2, "log_every": 100, "zero": zero}
    ended = launch(2, tiny | settings | {"out": tmp_path}, Fault(1, range(5, 41), poison))
    assert told_once(ended, "not finite in the 20 steps up to 24")
    assert saved_steps(tmp_path) == [2, 4]


def test_a_rank_that_dies_ends_the_others(tiny, tmp_path):
    ended = launch(2, tiny | {"out": tmp_path}, Fault(1, [3], partial(send, signal.SIGKILL)))
    assert ended.codes == [2, -signal.SIGKILL]
    assert "Rank 0 has no contact with another rank" in ended.output
    assert "Traceback" not in ended.output


def hang(seconds, batch):
    from dist_sstal.training.engines import Engines

    Engines.update_student = lambda *_: (time.sleep(seconds), send(signal.SIGKILL))


@pytest.mark.long
def test_a_rank_that_hangs_before_its_gradients_ends_the_others_at_the_timeout(tiny, tmp_path):
    settings = tiny | {"out": tmp_path, "runtime.timeout": 15}
    ended = launch(2, settings, Fault(1, [3], partial(hang, 40)))
    assert ended.codes[0] == 2 and "Timed out waiting 15000ms" in ended.output, ended.output


def scramble(data, batch):
    for shard in data.glob("*.tar"):
        with shard.open("r+b") as file:
            file.write(os.urandom(shard.stat().st_size))


def test_a_shard_that_goes_bad_for_one_rank_ends_all(tiny, undisturbed, tmp_path):
    copy, run = shutil.copytree(tiny["data"], tmp_path / "data"), tmp_path / "run"
    fault = Fault(1, [3], partial(scramble, copy))
    ended = launch(2, tiny | {"out": run}, fault, per_rank={1: {"data": copy}})
    assert told_once(ended, f"Shard {copy}/shard-") and "is damaged" in ended.output
    assert 2 <= len(logged(run)) < 12
    assert logged(run) == logged(undisturbed())[: len(logged(run))]


@pytest.fixture
def small_disk(namespaces, tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk, batch):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free))


@pytest.mark.parametrize(("step", "file"), [(7, "checkpoints/step-00000008"), (1, "metrics.jsonl")])
def test_a_full_disk_is_named_and_the_run_resumes(tiny, undisturbed, small_disk, step, file):
    run = small_disk / "run"
    logging = {"log_every": 1 if file == "metrics.jsonl" else 12}  # or the log would fail first
    settings = tiny | logging | {"out": run, "checkpoint_every": 4}
    fault = Fault(0, [step], partial(fill, small_disk))
    ended = launch(2, settings, fault, {"WANDB_MODE": "offline"})
    assert told_once(ended, f"Cannot write {run / file}: No space left on device"), ended.output
    assert not list(run.rglob("*.partial"))
    (small_disk / "filler").unlink()
    finish(2, settings)
    assert logged(run) == logged(undisturbed(**logging))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("tensors.safetensors", flip_a_byte),
        ("tensors.safetensors", Path.unlink),
        ("progress.json", lambda path: os.truncate(path, 20)),
    ],
)
def test_a_damaged_checkpoint_falls_back_and_says_so(train, tmp_path, capsys, file, damage):
    settings = {"steps": 4, "checkpoint_every": 2}
    losses = logged(train(tmp_path, settings))
    damage(tmp_path / "checkpoints/step-00000004" / file)
    with (tmp_path / "metrics.jsonl").open("ab") as metrics:
        metrics.write(b'\0\0\0\n{"step": 5, "lo')  # as a node's crash leaves it
    train(tmp_path, settings)
    assert "step-00000004 is damaged; trying the one before" in capsys.readouterr().err
    assert logged(tmp_path) == losses


def test_ranks_that_see_different_folders_do_not_train(tiny, tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    ended = launch(2, tiny | {"out": run}, per_rank={1: {"out": tmp_path / "local"}})
    assert told_once(ended, "a file system that all nodes share")


def test_bad_input_is_told_once_for_all_ranks(tiny, tmp_path):
    ended = launch(2, tiny | {"out": tmp_path / "run", "batch.labeled": 3})
    assert told_once(ended, "batch.labeled is 3, and must be a multiple of 2")
    assert not (tmp_path / "run").exists()


def test_a_second_job_on_a_folder_is_refused(tiny, tiny_run, tmp_path):
    from dist_sstal.runs.folder import RunFolder

    run = shutil.copytree(tiny_run, tmp_path / "run")
    with RunFolder(run).locked():
        ended = launch(2, tiny | {"out": run, "steps": 14})
    assert told_once(ended, f"Another job is writing to {run}")
    assert (run / "config.yaml").read_text() == (tiny_run / "config.yaml").read_text()


def test_a_requeued_job_waits_for_the_lock_of_its_dead_node(tmp_path, monkeypatch):
    from dist_sstal.runs.lock import holding

    monkeypatch.setenv("SLURM_RESTART_COUNT", "1")
    with (tmp_path / ".lock").open("w") as lingering:
        fcntl.flock(lingering, fcntl.LOCK_EX)
        threading.Timer(0.5, lingering.close).start()
        with holding(tmp_path / ".lock"):
            assert lingering.closed


def test_a_warning_to_any_one_rank_saves_and_stops_all(tiny, undisturbed, tmp_path):
    settings = tiny | {"out": tmp_path}
    for rank, number, step in [(1, "USR1", 2), (0, "TERM", 5), (1, "TERM", 7), (0, "USR1", 9)]:
        fault = Fault(rank, [step], partial(send, signal.Signals[f"SIG{number}"]))
        ended = launch(2, settings, fault)
        assert ended.codes == [75, 75] and "Saved and stopped" in ended.output
        assert saved_steps(tmp_path)[-1] == step
    finish(2, settings)
    assert logged(tmp_path) == logged(undisturbed())


def test_the_results_of_a_shorter_run_go_when_it_is_extended(tiny, tiny_run, tmp_path):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    results = [run / name for name in ("result.json", "detections.json")]
    settings = tiny | {"out": run, "steps": 15}
    launch(1, settings, Fault(0, [13], partial(send, signal.SIGKILL)))
    assert not any(path.exists() for path in results)
    assert (run / "model.safetensors").read_bytes() == (tiny_run / "model.safetensors").read_bytes()
    finish(1, settings)
    assert all(path.exists() for path in results) and json.loads(results[0].read_text())
