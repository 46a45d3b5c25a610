"""What the report shows, read from a run folder."""

from pathlib import Path
from typing import Any

import pydantic

from dist_sstal.errors import tell
from dist_sstal.formats.text import checked, read_json, read_text
from dist_sstal.metrics.bootstrap import trust
from dist_sstal.model.model_file import read_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.tools.report.history import curves, pseudo_labels, read_log
from dist_sstal.tools.report.timelines import scored_recordings, timelines
from dist_sstal.tools.report.unlabeled import Wanted, unlabeled_recordings


class Score(pydantic.BaseModel):
    """What the page needs of `result.json`."""

    mAP: dict[str, float]
    average_mAP: float
    AP: dict[str, dict[str, float]]
    videos: int
    instances: int
    interval: tuple[float, float] | None = None
    cautions: list[str] = []

    def shown(self) -> dict[str, Any]:
        """With the sentences that say how far to trust it."""
        fields = self.model_dump(exclude_none=True)
        return fields | {"trust": trust(fields)}


def content_of(run: Path, wanted: Wanted, media: Path | None = None) -> dict[str, Any]:
    """Parts that the run lacks are None or empty."""
    folder = RunFolder(run)
    recipe, log = recipe_of(folder), read_log(folder.metrics)
    result, before = read_result(folder.result), read_result(run / "burn_in.json")
    recordings, notes, shown = [], [], None
    if folder.model.exists():
        card, _ = read_model(run)
        if result and folder.truth.exists() and folder.detections.exists():
            recordings += scored_recordings(folder.truth, folder.detections, card)
        elif result:
            notes.append("Errors need truth.json and detections.json in the run folder.")
        unlabeled, note = unlabeled_recordings(folder, wanted)
        if note:
            notes.append(note)
            tell(note)
        shown = timelines(recordings + unlabeled, card, media, run)
    return recipe | {
        "name": run.resolve().name,
        "last": log[-1] if log else None,
        "curves": curves(log),
        "pseudo": pseudo_labels(log),
        "result": result,
        "baseline": result and before and _before_pseudo_labels(before, recipe["burnIn"]),
        "timelines": shown,
        "notes": notes,
    }


def recipe_of(folder: RunFolder) -> dict[str, Any]:
    settings = folder.saved_config()
    return {
        "config": read_text(folder.config),
        "data": settings.data,
        "method": settings.method,
        "steps": settings.steps,
        "burnIn": settings.burn_in,
    }


def read_result(path: Path) -> dict[str, Any] | None:
    if not path.exists():
        return None
    return checked(pydantic.TypeAdapter(Score), read_json(path), path, "what train wrote").shown()


def _before_pseudo_labels(result: dict[str, Any], burn_in: int) -> dict[str, Any]:
    return {
        "result": result,
        "title": "Before pseudo labels",
        "column": "Before",
        "meaning": f"Before is the average at step {burn_in:,}, where pseudo labels start. "
        "The further steps help too, so only a supervised run shows what pseudo labels add.",
    }
