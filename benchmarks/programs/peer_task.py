"""What a peer is given and what it hands back, as files in its working folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

TASK, FOUND, SMOOTHED = "task.json", "detections.json", "smoothed.json"
type Found = dict[str, list[dict[str, Any]]]  # as in ActivityNet's result JSON


@dataclass(frozen=True)
class Task:
    features: str  # a folder of standardised arrays, with a row for each frame
    classes: list[str]
    labeled: dict[str, dict[str, Any]]  # each recording's fps, duration and annotations
    test: dict[str, dict[str, Any]]  # only its fps and duration
    seed: int

    @classmethod
    def read(cls) -> Self:
        return cls(**json.loads(Path(TASK).read_text()))

    def write(self, folder: Path) -> None:
        (folder / TASK).write_text(json.dumps(asdict(self)))

    def rows(self, name: str) -> np.ndarray:
        return np.load(Path(self.features) / f"{name}.npy").astype(np.float32)


def write_found(found: Found, file: str = FOUND) -> None:
    Path(file).write_text(json.dumps({"results": found}))
