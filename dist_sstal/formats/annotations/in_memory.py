"""Annotations and detections as a notebook holds them: dicts, lists and data frames."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import activitynet
from dist_sstal.formats.annotations.entry import Entry
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import Name, Seconds, checked
from dist_sstal.segments import Actions

UNNAMED = "(unnamed video)"  # the id of a bare list of actions
_ORDER = ("label", "start", "end", "score")
_ANNOTATIONS = '{"VIDEO": [("LABEL", START, END)]}, or dicts with video, start, end and label'
_DETECTIONS = '{"VIDEO": [("LABEL", START, END, SCORE)]}, or dicts with those keys'


@dataclass(slots=True)
class _Detection:
    label: Name
    start: Seconds
    end: Seconds
    score: pydantic.FiniteFloat


_FOUND, _NAME = pydantic.TypeAdapter(list[_Detection]), pydantic.TypeAdapter(Name)


def read(given: Any) -> dict[str, Entry]:
    where = "annotations"
    if isinstance(given, Mapping) and "results" in given:
        raise UserError(f"{where} holds detections. Expected {_ANNOTATIONS}.")
    entries = {}
    for video, own in _by_video(given, "database", where, _ANNOTATIONS).items():
        place = f"{where}, video {video}"
        facts = own if isinstance(own, Mapping) and "annotations" in own else {"annotations": own}
        facts = {key: _plain(value) for key, value in facts.items()}
        actions = _actions(facts["annotations"], place, _ANNOTATIONS)
        if isinstance(own, list):  # rows state the facts of their video
            facts |= _facts(actions, place)
        facts["annotations"] = [
            {"label": one.get("label"), "segment": (one.get("start"), one.get("end"))}
            for one in actions
        ]
        entries[video] = activitynet.entry(facts, place, _ANNOTATIONS)
    return entries


def read_detections(given: Any) -> dict[str, Actions]:
    detections = {}
    for video, own in _by_video(given, "results", "detections", _DETECTIONS).items():
        place = f"detections, video {video}"
        found = checked(_FOUND, _actions(own, place, _DETECTIONS), place, _DETECTIONS)
        rows = [(one.label, one.start, one.end) for one in found]
        detections[video] = from_rows(rows, [one.score for one in found])
    return detections


def _by_video(given: Any, wrapper: str, where: str, expected: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        videos = given[wrapper] if isinstance(given.get(wrapper), Mapping) else given
        return {checked(_NAME, _plain(v), where, expected): own for v, own in videos.items()}
    rows = defaultdict(list)
    for number, item in enumerate(_items(given, where, expected)):
        place = f"{where}, at [{number}]"
        if isinstance(item, list | tuple) and len(item) > 3 and not hasattr(item, "_fields"):
            raise UserError(f"{place}: which of {item!r:.60} is the video? Expected {expected}.")
        row = _fields(item, place, expected)
        rows[checked(_NAME, row.get("video", UNNAMED), place, expected)].append(row)
    if UNNAMED in rows and len(rows) > 1:
        raise UserError(f"{where}: {rows[UNNAMED][0]} has no video. Expected {expected}.")
    return rows


def _actions(own: Any, where: str, expected: str) -> list[dict[str, Any]]:
    items = enumerate(_items(own, where, expected))
    return [_fields(item, f"{where}, at [{number}]", expected) for number, item in items]


def _items(given: Any, where: str, expected: str) -> Iterable[Any]:
    if hasattr(given, "columns"):  # pandas, polars and the like
        cells = zip(*(given[column] for column in given.columns), strict=True)
        return [dict(zip(given.columns, row, strict=True)) for row in cells]
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UserError(f"{where}: {given!r:.60} is no list of actions. Expected {expected}.")
    return given


def _fields(item: Any, where: str, expected: str) -> dict[str, Any]:
    item = item._asdict() if hasattr(item, "_asdict") else _plain(item)
    if isinstance(item, list | tuple) and len(item) in (3, 4):
        item = dict(zip(_ORDER, item, strict=False))
    if not isinstance(item, Mapping):
        raise UserError(f"{where}: {item!r:.60} is no action. Expected {expected}.")
    fields = {key: _plain(value) for key, value in item.items()}
    if isinstance(segment := fields.get("segment"), list | tuple) and len(segment) == 2:
        fields["start"], fields["end"] = map(_plain, segment)
    if isinstance(fields.get("label"), float):  # a time in the label's place, or a missing label
        raise UserError(f"{where}: the label is {fields['label']}. Expected {expected}.")
    return fields


def _facts(rows: list[dict[str, Any]], where: str) -> dict[str, Any]:
    facts: dict[str, Any] = {}
    for key, fact in {"subset": "subset", "fps": "fps", "video_duration": "duration"}.items():
        for value in (row[key] for row in rows if key in row):
            if facts.setdefault(fact, value) != value:
                raise UserError(f"{where} has {key} {facts[fact]} and {value}. Give it one.")
    return facts


def _plain(value: Any) -> Any:
    """NumPy's and torch's numbers and arrays as Python's."""
    is_array = isinstance(value, np.ndarray | np.generic) or hasattr(value, "requires_grad")
    return value.tolist() if is_array else value
