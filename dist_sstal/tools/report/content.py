"""What the report shows, read from a run folder."""

from pathlib import Path
from typing import Any

import numpy as np
import pydantic
from tqdm import tqdm

from dist_sstal.formats.annotations import Entry, activitynet, classes_of
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.instances import distinct, from_rows
from dist_sstal.formats.text import checked, read_json, read_text
from dist_sstal.metrics.error_types import diagnose
from dist_sstal.model.model_file import read_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions
from dist_sstal.tools.report.history import curves, pseudo_labels, read_log

MATCH_TIOU = 0.5
_SCORE_DIGITS, _TIME_DIGITS = 4, 3


class _Result(pydantic.BaseModel):
    mAP: dict[str, float]
    average_mAP: float
    AP: dict[str, dict[str, float]]
    videos: int
    instances: int


def content_of(run: Path) -> dict[str, Any]:
    """Parts that the run lacks are None or empty."""
    settings, log = RunFolder(run).saved_config(), read_log(run / "metrics.jsonl")
    result = _read_result(run / "result.json")
    return {
        "name": run.resolve().name,
        "config": read_text(RunFolder(run).config),
        "data": settings.data,
        "method": settings.method,
        "steps": settings.steps,
        "burnIn": settings.burn_in,
        "last": log[-1] if log else None,
        "curves": curves(log),
        "pseudo": pseudo_labels(log),
        "result": result and result.model_dump(),
        "evaluation": result and _evaluation(run),
    }


def _read_result(path: Path) -> _Result | None:
    if not path.exists():
        return None
    return checked(pydantic.TypeAdapter(_Result), read_json(path), path, "what train wrote")


def _evaluation(run: Path) -> dict[str, Any] | None:
    truth_file, detections_file = run / "truth.json", run / "detections.json"
    if not (truth_file.exists() and detections_file.exists()):
        return None
    truth = activitynet.read(truth_file, read_json(truth_file))
    found, nothing = read_detections(detections_file), from_rows([], [])
    names = sorted(classes_of(truth).union(*(actions.labels for actions in found.values())))
    numbers = {name: number for number, name in enumerate(names)}
    videos = tqdm(sorted(truth.items()), "Sorting errors", unit=" videos", delay=2, disable=None)
    return {
        "tiou": MATCH_TIOU,
        "threshold": np.round(read_model(run)[0].threshold, _SCORE_DIGITS),
        "classes": names,
        "videos": [_video(v, entry, found.get(v, nothing), numbers) for v, entry in videos],
    }


def _video(name: str, entry: Entry, found: Actions, numbers: dict[str, int]) -> dict[str, Any]:
    """A true action's score is that of the detection that finds it, or -1."""
    assert found.scores is not None
    truth = distinct(entry.actions)
    kinds, finder = diagnose(truth, found, MATCH_TIOU)

    def columns(actions: Actions, scores: np.ndarray) -> dict[str, Any]:
        start, end = actions.segments.T.round(_TIME_DIGITS).copy()
        labels = [numbers[label] for label in actions.labels]
        return {"start": start, "end": end, "label": labels, "score": scores.round(_SCORE_DIGITS)}

    return {
        "id": name,
        "duration": entry.duration,
        "truth": columns(truth, np.append(found.scores, -1)[finder]),
        "found": columns(found, found.scores) | {"kind": kinds},
    }
