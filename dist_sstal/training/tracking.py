"""Where a run's figures go: `metrics.jsonl` is the record; wandb and the progress bar show it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import orjson
from tqdm import tqdm

from dist_sstal.config import Config
from dist_sstal.errors import tell
from dist_sstal.files import write_whole
from dist_sstal.training.run_folder import RunFolder


class Tracker:
    """Lives on the main rank only."""

    def __init__(self, folder: RunFolder, config: Config, step: int) -> None:
        self.folder = folder
        self._forget_after(step)
        self.wandb: Any = None
        with self._surviving_wandb():
            self.wandb = _start_wandb(folder, config)
        self.bar = tqdm(desc="train", total=config.steps, initial=step, unit="step", mininterval=1)

    def log(self, figures: dict[str, Any]) -> None:
        with self.folder.metrics.open("ab") as file:
            file.write(orjson.dumps(figures) + b"\n")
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
        if self.wandb:
            with self._surviving_wandb():
                self.wandb.finish()

    def _forget_after(self, step: int) -> None:
        """Drop the steps that a resumed run repeats, and a line that a kill cut short."""
        path = self.folder.metrics
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        kept = [line + b"\n" for line in lines if line and orjson.loads(line)["step"] <= step]
        write_whole(path, b"".join(kept))

    @contextmanager
    def _surviving_wandb(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.wandb = None
            tell(f"wandb failed, and training goes on without it: {error}")


def _start_wandb(folder: RunFolder, config: Config) -> Any:
    project = config.wandb.project or os.environ.get("WANDB_PROJECT")
    mode: Any = os.environ.get("WANDB_MODE") or ("online" if project else "offline")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    import wandb

    # Describing the machine makes wandb ask cloud metadata services, even offline.
    private = mode != "online"
    settings = wandb.Settings(
        mode=mode,
        silent=private,
        console="off",
        init_timeout=30,
        login_timeout=30,
        x_disable_stats=private,
        x_disable_meta=private,
        x_disable_machine_info=private,
    )
    run = wandb.init(
        id=folder.identity().id,
        resume="allow" if mode == "online" else None,
        project=project or "dist-sstal",
        entity=config.wandb.entity,
        name=config.wandb.name or folder.path.resolve().name,
        dir=folder.path,
        config=config.model_dump(mode="json"),
        settings=settings,
    )
    run.define_metric("*", step_metric="step")  # wandb's own step cannot go back after a resume
    return run
