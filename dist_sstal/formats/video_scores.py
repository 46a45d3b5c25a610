"""Video-level class scores from an outside classifier."""

from pathlib import Path
from typing import Annotated

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.text import Name, checked, read_json

_EXPECTED = (
    '{"VIDEO": {"class": "NAME", "score": 0.9}} or '
    '{"class": [NAMES], "results": {"VIDEO": [SCORES]}}'
)
_Score = Annotated[pydantic.FiniteFloat, pydantic.Field(ge=0)]


class _Best(pydantic.BaseModel):
    name: Name = pydantic.Field(alias="class")
    score: _Score


class _All(pydantic.BaseModel):
    names: list[Name] = pydantic.Field(alias="class", min_length=1)
    results: dict[str, list[_Score]]


def read_video_scores(path: Path) -> dict[str, dict[str, float]]:
    """Each video's score by class, from SPOT's form (the best class) or CUHK's (all classes)."""
    content = read_json(path)
    if not (isinstance(content, dict) and "results" in content):
        best = checked(pydantic.TypeAdapter(dict[str, _Best]), content, path, _EXPECTED)
        return {video: {one.name: one.score} for video, one in best.items()}
    table = checked(pydantic.TypeAdapter(_All), content, path, _EXPECTED)
    scores = {}
    for video, row in table.results.items():
        if len(row) != len(table.names):
            raise UserError(f"{path}, video {video}: give {len(table.names)} scores, one a class.")
        scores[video] = dict(zip(table.names, row, strict=True))
    return scores
