"""What the report shows of a cross-validation: each recording as its fold's model saw it."""

from pathlib import Path
from statistics import fmean
from typing import Any

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.text import checked, read_json
from dist_sstal.model.model_file import read_model
from dist_sstal.tools.crossval.folder import METHOD, CrossvalFolder
from dist_sstal.tools.report.content import Score, recipe_of
from dist_sstal.tools.report.timelines import scored_recordings, timelines


class _Errors(pydantic.BaseModel):
    true: float
    found: float
    error: float


class _Totals(pydantic.BaseModel):
    count: _Errors
    seconds: _Errors


class _Scores(Score):
    totals: dict[str, _Totals]


class _Result(pydantic.BaseModel):
    npl: _Scores
    supervised: Score
    verdict: str
    folds: list[list[str]] = pydantic.Field(min_length=2)


def content_of_folds(folder: CrossvalFolder, media: Path | None) -> dict[str, Any]:
    """With the keys of `content.content_of`, and `folds` and `totals`."""
    if not (path := folder.result).exists():
        raise UserError(f"{folder.path} is unfinished. Give its crossval command again.")
    result = checked(pydantic.TypeAdapter(_Result), read_json(path), path, "what crossval wrote")
    runs = folder.runs(METHOD, len(result.folds))
    cards, recordings = [read_model(run.model)[0] for run in runs], []
    for run, card in zip(runs, cards, strict=True):
        recordings += scored_recordings(run.truth, run.detections, card)
    # The page has one slider, while each fold's model has its own thresholds.
    by_class = {
        name: fmean(card.class_thresholds.get(name, card.threshold) for card in cards)
        for name in {name for card in cards for name in card.class_thresholds}
    }
    means = {"threshold": fmean(card.threshold for card in cards), "class_thresholds": by_class}
    recordings.sort(key=lambda one: one.id)
    return recipe_of(runs[0]) | {
        "name": folder.path.resolve().name,
        "folds": len(runs),
        "result": result.npl.shown(),
        "baseline": {
            "result": result.supervised.shown(),
            "title": "Without unlabelled videos",
            "column": "Without",
            "meaning": "Without is the average of the same recipe without the unlabelled videos.",
        },
        "totals": result.npl.model_dump()["totals"],
        "timelines": timelines(recordings, cards[0].model_copy(update=means), media, folder.path),
        "notes": [result.verdict],
    }
