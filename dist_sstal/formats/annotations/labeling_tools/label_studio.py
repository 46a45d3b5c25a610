"""Label Studio's JSON export, with regions in seconds or `TimelineLabels` in frames."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import NO_LABEL, Entry, Instance, RateInDoubt
from dist_sstal.formats.annotations.naming import medium_path
from dist_sstal.formats.annotations.reading import Reading, within_limit
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import Name, Seconds, checked

OWN_ID = "dist_sstal_id"  # the key under which this package's tasks carry the video's id
_EXPECTED = "the list of tasks that Label Studio exports as JSON (not JSON-MIN)"
_ADDRESS_KEYS = ("video", "video_url", "audio", "audio_url", "url", "csv", "timeseriesUrl")
_DEFAULT_RATE = 24
_TRAP = f"the frameRate of the project, which is {_DEFAULT_RATE} unless set, whatever the video's"


class _Range(pydantic.BaseModel):
    """Frames count from 1, and the last one belongs to the range."""

    start: Seconds
    end: Seconds


class _Value(pydantic.BaseModel):
    ranges: list[_Range] = []
    timelinelabels: list[Name] | None = None
    start: Any = None
    end: Any = None
    labels: list[Name] | None = None
    timeserieslabels: list[Name] | None = None
    # Only boxes on a video carry these.
    frames: Seconds | None = pydantic.Field(default=None, alias="framesCount")
    duration: Seconds | None = None


class _Region(pydantic.BaseModel):
    value: _Value = _Value()


class _Annotation(pydantic.BaseModel):
    result: list[_Region]
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(pydantic.BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []

    def values(self) -> Iterator[_Value]:
        return (region.value for own in self.annotations for region in own.result)


_TASKS, _SPAN = pydantic.TypeAdapter(list[_Task]), pydantic.TypeAdapter(_Range)


def recognises(content: Any) -> bool:
    return isinstance(content, list) and any(isinstance(t, dict) and "data" in t for t in content)


def read(path: Path, content: list[Any], reading: Reading) -> dict[str, Entry]:
    tasks = checked(_TASKS, content, path, _EXPECTED)
    if not any(task.annotations for task in tasks):
        raise UserError(f"{path} has no annotated task. Submit them in Label Studio, and export.")
    values = [value for task in tasks for value in task.values()]
    in_frames = any(value.ranges for value in values)
    rate, doubt = _frame_rate(path, values, reading) if in_frames else (1, None)
    entries: dict[str, Entry] = {}
    for task in tasks:
        done = [annotation for annotation in task.annotations if not annotation.was_cancelled]
        done = [annotation for annotation in done if annotation.ground_truth] or done
        if not done:
            continue
        video = _recording(path, task.data)
        if len(done) > 1 or video in entries:
            raise UserError(f"{path} annotates {video} more than once. Keep one annotation of it.")
        place = f"{path}, video {video}"
        rows = [
            row
            for region in done[0].result
            for row in _instances(region.value, rate, reading.unit, place)
        ]
        entries[video] = Entry(from_rows(rows), doubt=doubt)
    if skipped := len(tasks) - len(entries):
        reading.note("{} tasks are skipped or not annotated yet, and have no entry.", skipped)
    return entries


def _instances(value: _Value, rate: float, unit: str | None, place: str) -> list[Instance]:
    if value.timelinelabels is not None:
        labels = value.timelinelabels
        spans = [((frames.start - 1) / rate, frames.end / rate) for frames in value.ranges]
    elif value.start is not None and (value.labels, value.timeserieslabels) != (None, None):
        if value.labels is None and unit not in ("seconds", "milliseconds"):
            raise UserError(
                f"{place} has regions of a time series, in the unit of its time column. If that "
                "starts at 0, pass --unit seconds or --unit milliseconds."
            )
        labels = value.labels or value.timeserieslabels or []
        span = checked(_SPAN, {"start": value.start, "end": value.end}, place, "numbers")
        scale = 1000 if unit == "milliseconds" and value.labels is None else 1
        spans = [(span.start / scale, span.end / scale)]
    else:
        return []
    return [
        (label, within_limit(start, place), within_limit(end, place))
        for label in labels or [NO_LABEL]
        for start, end in spans
    ]


def _frame_rate(
    path: Path, values: list[_Value], reading: Reading
) -> tuple[float, RateInDoubt | None]:
    """The rate in which the project counts frames, from the export itself where it tells."""
    counted = {(own.frames, own.duration) for own in values if own.frames and own.duration}
    counted = {(frames, seconds) for frames, seconds in counted if min(frames, seconds) > 1e-3}
    given = reading.label_fps or reading.fps
    if not counted:
        rate = reading.frame_rate(path, _TRAP)
        if reading.label_fps or rate == _DEFAULT_RATE:
            return rate, None
        reading.note(
            f"Frames are read at {{}} a second. If that is not {_TRAP}, "
            "give the frameRate as --label_fps.",
            f"{rate:g}",
        )
        return rate, RateInDoubt(rate, _DEFAULT_RATE, _TRAP)
    frames, seconds = max(counted)
    for rate in (given or 0, round(frames / seconds), frames / seconds):
        if rate and all(abs(count - rate * length) <= 1.5 for count, length in counted):
            if given not in (None, rate):
                reading.note(
                    "The export's frame counts show {} frames a second, which is used.", f"{rate:g}"
                )
            return rate, None
    raise UserError(f"{path} counts frames at several rates. Export each frameRate apart.")


def _recording(path: Path, data: dict[str, Any]) -> str:
    """The path of the task's file."""
    if isinstance(own := data.get(OWN_ID), str):
        return medium_path(f"{own}.json")
    keys = [*data] if len(data) == 1 else [key for key in _ADDRESS_KEYS if key in data]
    if not keys or not isinstance(address := data[keys[0]], str):
        raise UserError(f"{path} has a task with the data {list(data)}. Name its file 'video'.")
    location, _, query = address.partition("?")
    # Local storage gives the path as ?d=, and an upload gets eight hex digits before its name.
    name = parse_qs(query).get("d", [unquote(location)])[0]
    return medium_path(re.sub(r"^.*upload/(\d+/)?[0-9a-f]{8}-", "", name))
