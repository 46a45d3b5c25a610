"""Detection files: ActivityNet's result JSON, CSV and WebVTT."""

import csv
import html
import io
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import orjson
import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.tables import as_text, read_table
from dist_sstal.formats.text import Name, Seconds, checked, read_json, read_text
from dist_sstal.outputs import check_output, write_output
from dist_sstal.segments import Actions

_COLUMNS = ("video", "start", "end", "label", "score")
_VTT_HEADER = "WEBVTT - dist-sstal detections"
_EXPECTED = '{"results": {"VIDEO": [{"label": "NAME", "score": 0.9, "segment": [START, END]}]}}'


@dataclass(slots=True)
class _Detection:
    label: Name
    score: pydantic.FiniteFloat
    segment: tuple[Seconds, Seconds]


_DETECTIONS = pydantic.TypeAdapter(list[_Detection])


def read_detections(path: Path) -> dict[str, Actions]:
    if path.suffix.lower() == ".vtt":
        raise UserError(f"{path}: WebVTT is only for viewing. Give detections as JSON or CSV.")
    return _read_json(path) if path.suffix.lower() == ".json" else _read_csv(path)


def write_detections(path: Path, detections: Mapping[str, Actions]) -> None:
    """Write the form that the ending of `path` names, for a user to read or correct."""
    write_output(path, _writer(path, len(detections))(detections))


def check_detections_path(path: Path, videos: int) -> None:
    """Refuse, before any work, a path that cannot take the detections or holds something else."""
    _writer(path, videos)
    check_output(path, "--out", _holds_detections)


def _holds_detections(path: Path) -> bool:
    try:
        if path.suffix.lower() == ".json":
            _read_json(path)
            return True
        return read_text(path).partition("\n")[0] in (_VTT_HEADER, ",".join(_COLUMNS))
    except UserError:
        return False


def _read_json(path: Path) -> dict[str, Actions]:
    content = read_json(path)
    results = content.get("results") if isinstance(content, dict) else None
    if not isinstance(results, dict):
        raise UserError(f"{path} holds no detections. Expected {_EXPECTED}.")
    detections = {}
    for video, listed in results.items():
        found = checked(_DETECTIONS, listed, f"{path}, video {video}", _EXPECTED)
        rows = [(one.label, *one.segment) for one in found]
        detections[video] = from_rows(rows, [one.score for one in found])
    return detections


def _read_csv(path: Path) -> dict[str, Actions]:
    table = read_table(path, _COLUMNS)
    rows, scores = defaultdict(list), defaultdict(list)
    for row in table.rows:
        video, label = table.name(row, "video"), table.name(row, "label")
        rows[video].append((label, table.seconds(row, "start"), table.seconds(row, "end")))
        scores[video].append(table.number(row, "score"))
    return {video: from_rows(rows[video], scores[video]) for video in rows}


def _writer(path: Path, videos: int) -> Callable[[Mapping[str, Actions]], bytes]:
    writer = {".json": as_json, ".csv": _as_csv, ".vtt": _as_vtt}.get(path.suffix.lower())
    if writer is None:
        raise UserError(
            f"{path} must end in .json, .csv or .vtt, which picks the format; or, for a "
            "labelling tool, in .eaf, .txt or label-studio.json."
        )
    if writer is _as_vtt and videos > 1:
        raise UserError(f"{path}: WebVTT holds one video, not {videos:,}. Write .json or .csv.")
    return writer


def _rows(actions: Actions) -> Iterator[tuple[list[float], str, float]]:
    assert actions.scores is not None
    return zip(actions.segments.tolist(), actions.labels, actions.scores.tolist(), strict=True)


def as_json(detections: Mapping[str, Actions]) -> bytes:
    results = {
        video: [_Detection(label, score, (start, end)) for (start, end), label, score in _rows(own)]
        for video, own in detections.items()
    }
    # ActivityNet's own evaluator insists on all three keys.
    return orjson.dumps({"version": "dist-sstal", "external_data": {}, "results": results})


def _as_csv(detections: Mapping[str, Actions]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_COLUMNS)
    for video, own in detections.items():
        for segment, label, score in _rows(own):
            start, end = (time / 1000 for time in in_milliseconds(*segment))
            writer.writerow([as_text(video), start, end, as_text(label), round(score, 6)])
    return text.getvalue().encode()


def _as_vtt(detections: Mapping[str, Actions]) -> bytes:
    cues = [
        " --> ".join(map(_clock, in_milliseconds(max(start, 0), end)))
        + f"\n{html.escape(' '.join(label.split()), quote=False)} ({score:.2f})"
        for own in detections.values()
        for (start, end), label, score in sorted(_rows(own))
    ]
    return "\n\n".join([_VTT_HEADER, *cues]).encode() + b"\n"


def in_milliseconds(start: float, end: float) -> tuple[int, int]:
    """At least one apart: an empty span is no action to a reader, and no cue to a player."""
    first = round(start * 1000)
    return first, max(round(end * 1000), first + 1)


def _clock(time: int) -> str:
    minutes, milliseconds = divmod(time, 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"
