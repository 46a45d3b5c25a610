"""Where a run's figures go: `metrics.jsonl` is the record; wandb and the progress bar show it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import orjson
from tqdm import tqdm

from dist_sstal.config import Config
from dist_sstal.errors import tell
from dist_sstal.files import needing_room, write_whole
from dist_sstal.runs.folder import RunFolder

_WANDB_DEFAULTS = {
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_INIT_TIMEOUT": "30",
    "WANDB_LOGIN_TIMEOUT": "30",
    "WANDB_FINISH_TIMEOUT": "30",  # or a server that went away would hold the job for ever
}
# Describing the machine makes wandb ask cloud metadata services, even offline.
_UNSEEN = dict.fromkeys(
    ("silent", "x_disable_stats", "x_disable_meta", "x_disable_machine_info"), True
)


class Tracker:
    """Lives on the main rank only."""

    def __init__(self, folder: RunFolder, config: Config, step: int) -> None:
        self.folder = folder
        self.previous = {"seconds": 0, "snippets": 0, "skipped_steps": 0}
        self._forget_after(step)
        # A run that the caller has open, as in a sweep, is logged into and stays theirs to finish.
        self.wandb: Any = getattr(sys.modules.get("wandb"), "run", None)
        self.borrowed = self.wandb is not None
        shown = config.model_dump(mode="json")
        with self._surviving_wandb():
            if self.wandb:
                self.wandb.config.update({"dist_sstal": shown}, allow_val_change=True)
            else:
                self.wandb = _start_wandb(folder, config, shown)
        self.bar = tqdm(desc="train", total=config.steps, initial=step, unit="step", mininterval=1)

    def log(self, figures: dict[str, Any]) -> None:
        new = {key: figures[key] - value for key, value in self.previous.items()}
        self.previous = {key: figures[key] for key in new}
        figures = figures | {"snippets_per_second": new["snippets"] / new["seconds"]}
        with needing_room(self.folder.metrics), self.folder.metrics.open("ab") as file:
            file.write(orjson.dumps(figures) + b"\n")
        if new["skipped_steps"] and new["skipped_steps"] == figures["skipped_steps"]:
            tell("A step was skipped for a gradient that is not finite; skipped_steps counts them.")
        self.bar.set_postfix(loss=figures["loss"], pseudo=figures["pseudo_labels"], refresh=False)
        self.bar.update(figures["step"] - self.bar.n)
        if self.bar.n == self.bar.total:
            self.bar.close()
        self.show(figures)

    def show(self, figures: dict[str, Any]) -> None:
        if self.wandb:
            with self._surviving_wandb():
                self.wandb.log(figures)

    def close(self) -> None:
        self.bar.close()
        if self.wandb and not self.borrowed:
            with self._surviving_wandb():
                self.wandb.finish()
        self.wandb = None

    def _forget_after(self, step: int) -> None:
        """Drop the steps that a resumed run repeats, and lines that a crash cut or garbled."""
        path, kept = self.folder.metrics, []
        for line in path.read_bytes().splitlines() if path.exists() else []:
            with suppress(orjson.JSONDecodeError):
                if (figures := orjson.loads(line))["step"] <= step:
                    kept.append(line + b"\n")
                    self.previous = {key: figures[key] for key in self.previous}
        write_whole(path, b"".join(kept))

    @contextmanager
    def _surviving_wandb(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.wandb = None
            tell(f"wandb failed, and training goes on without it: {error}")


def _start_wandb(folder: RunFolder, config: Config, shown: dict[str, Any]) -> Any:
    project = config.wandb.project or os.environ.get("WANDB_PROJECT")
    mode: Any = os.environ.get("WANDB_MODE") or ("online" if project else "offline")
    for name, value in _WANDB_DEFAULTS.items():
        os.environ.setdefault(name, value)
    import wandb

    offline: dict[str, Any] = {} if mode == "online" else _UNSEEN
    with _without_arguments():
        run = wandb.init(
            id=folder.identity().id,
            resume="allow" if mode == "online" else None,
            project=project or "dist-sstal",
            entity=config.wandb.entity,
            name=config.wandb.name or folder.path.resolve().name,
            dir=folder.path,
            config=shown,
            settings=wandb.Settings(mode=mode, console="off", **offline),
        )
    run.define_metric("*", step_metric="step")  # wandb's own step cannot go back after a resume
    return run


@contextmanager
def _without_arguments() -> Iterator[None]:
    """wandb records the command line, which may hold a signed URL, and has no setting not to."""
    whole, sys.argv = sys.argv, sys.argv[:1]
    try:
        yield
    finally:
        sys.argv = whole
