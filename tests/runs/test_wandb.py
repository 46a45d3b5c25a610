import json
import signal
import sys
from functools import partial

import psutil
import wandb

from tests.cluster.ranks import Fault, finish, launch, send
from tests.helpers import free_port, logged

OFFLINE = {"WANDB_MODE": "offline"}


def test_a_resumed_run_is_the_same_wandb_run(tiny, tmp_path):
    settings = tiny | {"out": tmp_path}
    launch(1, settings, Fault(0, [3], partial(send, signal.SIGUSR1)), OFFLINE)
    finish(1, settings, None, OFFLINE)
    records = sorted(tmp_path.glob("wandb/offline-run-*/run-*.wandb"))
    run_id = json.loads((tmp_path / "run.json").read_text())["id"]
    assert [record.name for record in records] == [f"run-{run_id}.wandb"] * 2
    shown = records[1].read_bytes()
    for name in ("burn_in", "loss", "snippets_per_second", "thresholds", "pseudo_counts", "mAP"):
        assert name.encode() in shown


def test_the_callers_run_is_logged_into_and_stays_open(train, tmp_path):
    unseen = wandb.Settings(x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True)
    with wandb.init(dir=tmp_path, mode="offline", config={"seed": 5}, settings=unseen) as own:
        run = train(tmp_path / "run", {"steps": 2})
        assert wandb.run is own and not (run / "wandb").exists()
        assert own.summary["step"] == 2 and "average_mAP" in dict(own.summary)
        assert (own.config["seed"], own.config["dist_sstal"]["steps"]) == (5, 2)
        own.log({"afterwards": 1})


def test_wandb_never_hears_the_command_line(train, tmp_path, monkeypatch):
    words, sent = ["script.py", "--data", "https://host/set?sig=SECRET"], []
    as_message = wandb.Settings.to_proto

    def noted(settings):
        sent.append(as_message(settings))
        return sent[-1]

    monkeypatch.setattr(wandb.Settings, "to_proto", noted)
    monkeypatch.setattr(sys, "argv", words)
    train(tmp_path, {"steps": 2})
    assert sent and "SECRET" not in str(sent) and sys.argv == words and wandb.run is None
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert not any(b"SECRET" in file.read_bytes() for file in files)


def test_training_goes_on_when_the_server_is_unreachable(tiny, tiny_run, tmp_path):
    environment = {
        "WANDB_MODE": "online",
        "WANDB_BASE_URL": f"http://127.0.0.1:{free_port()}",
        "WANDB_API_KEY": "0" * 40,
        "WANDB_INIT_TIMEOUT": 2,
        "WANDB_FINISH_TIMEOUT": 2,
        "NO_PROXY": "127.0.0.1",
    }
    # Describing the machine would contact other hosts.
    environment |= {f"WANDB_X_DISABLE_{part}": True for part in ("STATS", "META", "MACHINE_INFO")}
    ended = finish(1, tiny | {"out": tmp_path}, None, environment)
    assert "wandb failed, and training goes on" in ended.output
    assert logged(tmp_path, "step") == logged(tiny_run, "step")


def kill_wandb(batch):
    (service,) = psutil.Process().children()
    service.kill()


def test_training_goes_on_when_wandb_dies(tiny, tiny_run, tmp_path):
    ended = finish(1, tiny | {"out": tmp_path}, Fault(0, [3], kill_wandb), OFFLINE)
    assert "wandb failed, and training goes on" in ended.output
    assert logged(tmp_path, "step") == logged(tiny_run, "step")
