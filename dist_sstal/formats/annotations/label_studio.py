"""Label Studio's JSON export of a project with `TimelineLabels` on a video."""

import logging
import re
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import Name, Seconds, checked

_EXPECTED = "the list of tasks that Label Studio exports as JSON (not JSON-MIN)"
_log = logging.getLogger(__name__)


class _Range(pydantic.BaseModel):
    """Frames count from 1, and the last one belongs to the range."""

    start: Seconds
    end: Seconds


class _Value(pydantic.BaseModel):
    ranges: list[_Range] = []
    timelinelabels: list[Name] = []


class _Region(pydantic.BaseModel):
    value: _Value = _Value()


class _Annotation(pydantic.BaseModel):
    result: list[_Region]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(pydantic.BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


_TASKS = pydantic.TypeAdapter(list[_Task])


def read(path: Path, content: list[Any], fps: float | None) -> dict[str, Entry]:
    tasks = checked(_TASKS, content, path, _EXPECTED)
    if fps is None:
        raise UserError(f"{path} counts frames. Give the project's frameRate with --fps.")
    entries = {}
    for task in tasks:
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        done = [annotation for annotation in done if annotation.ground_truth] or done
        if not done:
            continue
        video = _video(path, task.data)
        if len(done) > 1 or video in entries:
            raise UserError(f"{path} annotates {video} more than once. Keep one annotation of it.")
        rows = [
            (label, (frames.start - 1) / fps, frames.end / fps)
            for region in done[0].result
            for label in region.value.timelinelabels
            for frames in region.value.ranges
        ]
        entries[video] = Entry(from_rows(rows))
    if skipped := len(tasks) - len(entries):
        _log.warning(f"{skipped:,} tasks are skipped or not annotated yet, and have no entry.")
    return entries


def _video(path: Path, data: dict[str, Any]) -> str:
    """The name of the task's video file, without its ending."""
    address = next(iter(data.values())) if len(data) == 1 else data.get("video")
    if not isinstance(address, str):
        raise UserError(f"{path} has a task with the data {list(data)}. Name its file 'video'.")
    location, _, query = address.partition("?")
    # Local storage gives the path as ?d=, and an upload gets eight hex digits before its name.
    name = PurePosixPath(parse_qs(query).get("d", [unquote(location)])[0]).stem
    return re.sub("^[0-9a-f]{8}-", "", name) if "upload/" in location else name
