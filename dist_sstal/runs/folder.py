"""The run folder: what it holds, who may write to it, and which commands may resume it."""

import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

import pydantic

from dist_sstal.config import Config, Settings, read_settings, without_autos
from dist_sstal.errors import UserError, some_of, tell
from dist_sstal.files import DRAFT_SUFFIX, remove, write_whole
from dist_sstal.migrations.runs import chosen_keys, upgraded_settings
from dist_sstal.model import FILE_NAME
from dist_sstal.runs.lock import holding

FORMAT_VERSION = 2
# Paths may move: what they name is compared instead.
MAY_CHANGE = (
    "data",
    "labeled",
    "device",
    "precision",
    "zero",
    "tiou",
    "log_every",
    "checkpoint_every",
)
MAY_CHANGE_SECTIONS = ("runtime.", "wandb.")
_ELSEWHERE = "Choose another --out"


def may_change(key: str) -> bool:
    return key in MAY_CHANGE or key.startswith(MAY_CHANGE_SECTIONS)


class Identity(pydantic.BaseModel):
    version: int = FORMAT_VERSION
    id: str
    data_fingerprint: str
    chosen: list[str] = []  # the keys that the user set when the run began


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.labeled = path / "config.yaml", path / "labeled.txt"
        self.metrics, self.checkpoints = path / "metrics.jsonl", path / "checkpoints"
        self.model, self.result = path / FILE_NAME, path / "result.json"
        self.detections, self.truth = path / "detections.json", path / "truth.json"
        self.burn_in = path / "burn_in.json"
        self._identity, self._lock = path / "run.json", path / ".lock"

    def identity(self) -> Identity:
        try:
            identity = Identity.model_validate_json(self._identity.read_bytes())
        except pydantic.ValidationError as error:
            raise UserError(f"{self._identity} is not a run's. {_ELSEWHERE}.") from error
        if identity.version > FORMAT_VERSION:
            raise UserError(f"{self.path} was written by a newer dist-sstal. Upgrade to resume it.")
        return identity

    def saved_settings(self) -> Settings | None:
        """The config of the run in this folder, if one has begun. Refuses any other content."""
        if self._identity.is_file():
            self.identity()
            return self.saved_config().settings() if self.config.exists() else None
        if self.path.is_file():
            raise UserError(f"--out {self.path} is a file. {_ELSEWHERE}.")
        own = {self._lock, *self._drafts()}
        if other := sorted(entry.name for entry in self.path.glob("*") if entry not in own):
            raise UserError(f"--out {self.path} holds {some_of(other)}, not a run. {_ELSEWHERE}.")
        return None

    def saved_config(self) -> Config:
        if not self.config.is_file():
            raise UserError(
                f"{self.path} is not a run: it has no config.yaml. Give the --out of train."
            )
        if self._identity.is_file():
            self.identity()  # refuses a newer format
        return Config.of(upgraded_settings(read_settings(self.config)))

    def kept_settings(self) -> Settings:
        """What the defaults and rules gave when the run began, since today's may differ."""
        saved = self.saved_settings()
        if saved is None:
            return {}
        chosen = {*self._chosen(saved)} - {"init"}  # a run that has begun needs that model no more
        return {k: v for k, v in saved.items() if k not in chosen and not may_change(k)}

    def _chosen(self, saved: Settings) -> list[str]:
        if (identity := self.identity()).version == FORMAT_VERSION:
            return identity.chosen
        return chosen_keys(saved, without_autos(Config().settings()))

    def check_same_run(self, config: Config, fingerprint: str, labeled: str) -> None:
        saved = self.saved_settings()
        if saved is None:
            return
        if fingerprint != self.identity().data_fingerprint:
            before = saved["data"] or "the built-in set"
            raise UserError(f"{self.path} was trained on other data ({before}). {_ELSEWHERE}.")
        differences = [
            f"{key} was {saved[key]} and is now {value}"
            for key, value in config.settings().items()
            if value != saved[key]
            and not may_change(key)
            and not (key == "init" and saved[key])  # the model may have moved
            and not (key == "steps" and value > saved[key])
        ]
        if differences:
            raise UserError(
                f"{self.path} holds another recipe: {some_of(differences)}. "
                f"{_ELSEWHERE}, or resume with --config {self.config}."
            )
        if self.model.exists() and not any(self.checkpoints.glob("step-*")):
            raise UserError(
                f"{self.path} has a model but no checkpoint to go on from. "
                f"{_ELSEWHERE}, with --init {self.path} to start from that model."
            )
        if labeled.encode() != self.labeled.read_bytes():
            raise UserError(
                f"{self.path} was trained with other labelled videos. "
                f"{_ELSEWHERE}, or resume with --labeled {self.labeled}."
            )

    def locked(self) -> AbstractContextManager[None]:
        return holding(self._lock)

    def begin(self, config: Config, fingerprint: str, labeled: str, chosen: Iterable[str]) -> None:
        for draft in self._drafts():
            remove(draft)
        if saved := self.saved_settings():
            identity = Identity(
                id=self.identity().id, data_fingerprint=fingerprint, chosen=self._chosen(saved)
            )
            if saved["steps"] < config.steps:
                self._extend(saved["steps"], config)
        else:
            identity = Identity(
                id=uuid.uuid4().hex[:12], data_fingerprint=fingerprint, chosen=sorted(chosen)
            )
            write_whole(self._identity, identity.model_dump_json().encode())
            write_whole(self.labeled, labeled.encode())
        # In this order, so that an old config is never taken for one of today's format.
        write_whole(self.config, config.to_yaml().encode())
        write_whole(self._identity, identity.model_dump_json().encode())

    def _extend(self, steps: int, config: Config) -> None:
        tell(
            f"{self.path} goes on from {steps:,} steps to {config.steps:,}, and keeps the "
            f"burn-in of {config.burn_in:,} and the schedule that it began with. "
            f"{_ELSEWHERE} for a run that is made for {config.steps:,} steps."
        )
        # These would pass for the longer run's. The model stays until that has its own.
        for stale in (self.result, self.path / "report.html", self.detections):
            remove(stale)

    def _drafts(self) -> list[Path]:
        """What a killed job left half-written."""
        pattern = f".*{DRAFT_SUFFIX}"
        return [*self.path.glob(pattern), *self.checkpoints.glob(pattern)]
