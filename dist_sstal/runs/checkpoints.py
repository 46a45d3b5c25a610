"""Checkpoints: safetensors and JSON, complete or absent, for any ranks and any ZeRO stage."""

import errno
import json
import re
from dataclasses import dataclass
from pathlib import Path

import pydantic
import safetensors.torch
import xxhash
from torch import Tensor

from dist_sstal.cluster import collectives
from dist_sstal.errors import UserError
from dist_sstal.files import drafting, retire
from dist_sstal.migrations.runs import progress_and_checksum, upgraded_tensors
from dist_sstal.streams.loader import Cursors

FORMAT_VERSION = 2
KEPT = 2
_TENSORS, _PROGRESS, _CHECKSUM = "tensors.safetensors", "progress.json", "checksum"


class Progress(pydantic.BaseModel):
    step: int = 0
    seconds: float = 0
    cursors: Cursors = {}


@dataclass
class Checkpoint:
    progress: Progress
    parts: dict[str, dict[str, Tensor]]  # student, teacher, optimizer and step


def save(folder: Path, checkpoint: Checkpoint) -> None:
    parts, progress = checkpoint.parts, checkpoint.progress
    flat = {f"{part}:{name}": value for part in parts for name, value in parts[part].items()}
    target = folder / f"step-{progress.step:08d}"
    with drafting(target) as draft:
        draft.mkdir()
        _write_tensors(draft / _TENSORS, flat)
        record = json.dumps({"version": FORMAT_VERSION} | progress.model_dump()).encode()
        (draft / _PROGRESS).write_bytes(record)
        (draft / _CHECKSUM).write_text(_checksum(record, draft))
        retire(target)  # only a damaged checkpoint is ever trained past again
    earlier = [path for path in _newest_first(folder) if path <= target]
    for old in earlier[KEPT:]:
        retire(old)


def load_newest(folder: Path) -> Checkpoint | None:
    """The newest checkpoint that is whole."""
    found = _newest_first(folder)
    for path in found:
        if checkpoint := _load(path):
            return checkpoint
        collectives.say(f"Checkpoint {path} is damaged; trying the one before.")
    if found:
        raise UserError(f"Every checkpoint in {folder} is damaged. Delete them to start again.")
    return None


def _load(path: Path) -> Checkpoint | None:
    try:
        record = (path / _PROGRESS).read_bytes()
        if (version := json.loads(record)["version"]) > FORMAT_VERSION:
            raise UserError(f"{path} was written by a newer dist-sstal. Upgrade to resume it.")
        record, checksum = progress_and_checksum(record) or (record, (path / _CHECKSUM).read_text())
        if checksum != _checksum(record, path):
            return None
    except FileNotFoundError, ValueError, KeyError, TypeError:
        return None
    tensors = safetensors.torch.load((path / _TENSORS).read_bytes())
    parts: dict[str, dict[str, Tensor]] = {}
    for key, value in upgraded_tensors(tensors, version).items():
        part, name = key.split(":", 1)
        parts.setdefault(part, {})[name] = value
    return Checkpoint(Progress.model_validate_json(record), parts)


def _write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """Write straight to the file: serialising first would hold two more copies in memory."""
    path.touch()
    mode = path.stat().st_mode  # safetensors would make the file private, whatever the umask
    try:
        safetensors.torch.save_file(tensors, path)
    except safetensors.SafetensorError as error:
        number = re.search(r"os error (\d+)", str(error))
        raise OSError(int(number[1]) if number else errno.EIO, str(error)) from error
    path.chmod(mode)


def _checksum(progress: bytes, checkpoint: Path) -> str:
    digest = xxhash.xxh3_64(progress)
    with (checkpoint / _TENSORS).open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-" + "[0-9]" * 8), reverse=True)
