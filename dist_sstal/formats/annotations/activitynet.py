"""ActivityNet's `database` JSON, and BSN's flat JSON with its `video_info` table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.tables import read_table
from dist_sstal.formats.text import Name, Positive, Seconds, checked

_EXPECTED = '{"database": {"VIDEO": {"annotations": [{"label": "NAME", "segment": [START, END]}]}}}'


@dataclass
class _Instance:
    label: Name
    segment: tuple[Seconds, Seconds]


class _Video(pydantic.BaseModel):
    annotations: list[_Instance]
    subset: Name | None = None
    fps: Positive | None = None
    duration: Positive | None = pydantic.Field(
        None, validation_alias=pydantic.AliasChoices("duration", "duration_second")
    )
    frames: Positive | None = pydantic.Field(
        None, validation_alias=pydantic.AliasChoices("frame", "duration_frame")
    )


_VIDEO = pydantic.TypeAdapter(_Video)


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and (
        "database" in content
        or any(isinstance(video, dict) and "annotations" in video for video in content.values())
    )


def read(path: Path, content: Any, _reading: object = None) -> dict[str, Entry]:
    videos = content.get("database", content) if isinstance(content, dict) else None
    if not isinstance(videos, dict) or "results" in videos:
        raise UserError(f"{path} holds no annotations. Expected {_EXPECTED}.")
    subsets = {} if "database" in content else _subsets_beside(path)
    entries = {name: entry(fields, f"{path}, video {name}") for name, fields in videos.items()}
    return {
        name: replace(own, subset=subsets[name]) if name in subsets and not own.subset else own
        for name, own in entries.items()
    }


def entry(fields: Any, where: str, expected: str = _EXPECTED) -> Entry:
    video = checked(_VIDEO, fields, where, expected)
    counted_fps = video.frames / video.duration if video.frames and video.duration else None
    actions = from_rows([(one.label, *one.segment) for one in video.annotations])
    return Entry(actions, video.subset, video.fps or counted_fps, video.duration)


def _subsets_beside(path: Path) -> dict[str, str]:
    subsets: dict[str, str] = {}
    for file in sorted(path.parent.glob("video_info*.csv")):
        table = read_table(file, ["video", "subset"])
        for row in table.rows:
            # Semi-supervised splits rename some training videos; `train --labeled` applies that.
            subset = table.name(row, "subset").removesuffix("_unlabel")
            if subsets.setdefault(video := table.name(row, "video"), subset) != subset:
                raise table.error(
                    row, f"{video} is in {subset} here and in {subsets[video]} before. Keep one."
                )
    return subsets
