"""How often and how long each class occurs in each video: the table that a study analyses."""

import csv
import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dist_sstal.errors import UserError
from dist_sstal.formats.stretches import union
from dist_sstal.formats.tables import as_text
from dist_sstal.outputs import check_output, write_output
from dist_sstal.segments import Actions, length


class Total(NamedTuple):
    video: str
    label: str
    count: int  # type: ignore[assignment]  # hides `tuple.count`
    seconds: float  # time that two actions of the class share counts once
    mean_seconds: float
    first_start: float | None


def totals(found: Mapping[str, Actions], classes: Sequence[str]) -> Iterator[Total]:
    """One for each video and class, also where the class never occurs."""
    for video, actions in found.items():
        labels = np.array(actions.labels, object)
        for label in classes:
            spans = actions.segments[labels == label]
            if len(spans):
                seconds, first = float(length(union(spans)).sum()), float(spans[:, 0].min())
                yield Total(video, label, len(spans), seconds, seconds / len(spans), first)
            else:
                yield Total(video, label, 0, 0.0, 0.0, None)


def check_totals_path(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise UserError(f"--totals {path} must end in .csv.")
    check_output(path, "--totals", _holds_totals)


def write_totals(path: Path, found: Mapping[str, Actions], classes: Sequence[str]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(Total._fields)
    for video, label, count, *times in totals(found, classes):
        rounded = (time and round(time, 3) for time in times)
        writer.writerow([as_text(video), as_text(label), count, *rounded])
    write_output(path, text.getvalue().encode())


def _holds_totals(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).strip() == ",".join(Total._fields).encode()
