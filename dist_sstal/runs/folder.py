"""The run folder: what it holds, who may write to it, and which commands may resume it."""

import uuid
from contextlib import AbstractContextManager
from pathlib import Path

import pydantic

from dist_sstal.config import Config, Settings, read_settings
from dist_sstal.errors import UserError, some_of
from dist_sstal.files import DRAFT_SUFFIX, remove, write_whole
from dist_sstal.model.model_file import FILE_NAME
from dist_sstal.runs.lock import holding

FORMAT_VERSION = 1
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


class Identity(pydantic.BaseModel):
    version: int = FORMAT_VERSION
    id: str
    data_fingerprint: str


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config, self.labeled = path / "config.yaml", path / "labeled.txt"
        self.metrics, self.checkpoints = path / "metrics.jsonl", path / "checkpoints"
        self.model, self.result = path / FILE_NAME, path / "result.json"
        self.detections, self.truth = path / "detections.json", path / "truth.json"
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
            return (
                Config.of(read_settings(self.config)).settings() if self.config.exists() else None
            )
        if self.path.is_file():
            raise UserError(f"--out {self.path} is a file. {_ELSEWHERE}.")
        own = {self._lock, *self._drafts()}
        if other := sorted(entry.name for entry in self.path.glob("*") if entry not in own):
            raise UserError(f"--out {self.path} holds {some_of(other)}, not a run. {_ELSEWHERE}.")
        return None

    def check_same_run(self, config: Config, fingerprint: str, labeled: list[str]) -> None:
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
            and not (key in MAY_CHANGE or key.startswith(MAY_CHANGE_SECTIONS))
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
        if _listing(labeled) != self.labeled.read_bytes():
            raise UserError(
                f"{self.path} was trained with other labelled videos. "
                f"{_ELSEWHERE}, or resume with --labeled {self.labeled}."
            )

    def locked(self) -> AbstractContextManager[None]:
        return holding(self._lock)

    def begin(self, config: Config, fingerprint: str, labeled: list[str]) -> None:
        for draft in self._drafts():
            remove(draft)
        if not self.config.exists():
            identity = Identity(id=uuid.uuid4().hex[:12], data_fingerprint=fingerprint)
            write_whole(self._identity, identity.model_dump_json().encode())
            write_whole(self.labeled, _listing(labeled))
        elif Config.of(read_settings(self.config)).steps < config.steps:
            # These would pass for the longer run's. The model stays until that has its own.
            for stale in (self.result, self.path / "report.html", self.detections):
                remove(stale)
        write_whole(self.config, config.to_yaml().encode())

    def _drafts(self) -> list[Path]:
        """What a killed job left half-written."""
        pattern = f".*{DRAFT_SUFFIX}"
        return [*self.path.glob(pattern), *self.checkpoints.glob(pattern)]


def _listing(ids: list[str]) -> bytes:
    return "".join(f"{name}\n" for name in ids).encode()
