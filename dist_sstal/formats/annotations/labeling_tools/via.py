"""A project of the VGG Image Annotator, version 3, with temporal segments."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import pydantic

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import NO_LABEL, Entry, Instance
from dist_sstal.formats.annotations.naming import medium_path
from dist_sstal.formats.annotations.reading import Reading
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.text import Name, Seconds, checked, clean

_EXPECTED = "a project as VIA 3 saves it"
_TEXT, _CHECKBOX = 1, 2
_PLACEHOLDER = "_DEFAULT"  # the name of the timeline that a new project starts with


class _Model(pydantic.BaseModel, coerce_numbers_to_str=True):
    pass


class _Attribute(_Model):
    aname: Name
    type: int = _TEXT
    options: dict[str, str] = {}

    def labels(self, value: str) -> list[str]:
        """Choices are stored by their keys, and several with commas between."""
        keys = value.split(",") if self.type == _CHECKBOX else [value]
        names = keys if self.type == _TEXT else [self.options.get(key, key) for key in keys]
        return [clean(" ".join(name.split())) for name in names if name != _PLACEHOLDER]


class _File(_Model):
    fname: Name


class _View(_Model):
    fid_list: list[str]


class _Item(_Model):
    vid: str
    z: list[Seconds] = pydantic.Field([], max_length=2)
    xy: list[Any] = []
    av: dict[str, str] = {}


class _Project(_Model):
    attribute: dict[str, _Attribute]
    file: dict[str, _File]
    view: dict[str, _View] = {}
    metadata: dict[str, _Item]


def recognises(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"attribute", "file", "metadata"}


def read(path: Path, content: Any, reading: Reading) -> dict[str, Entry]:
    project = checked(pydantic.TypeAdapter(_Project), content, path, _EXPECTED)
    # Items with a shape are regions of a frame, and those without a time describe the file.
    items = [item for item in project.metadata.values() if item.z and not item.xy]
    used: dict[str, list[tuple[str, int]]] = {
        attribute.aname: [] for attribute in project.attribute.values()
    }
    for number, item in enumerate(items):
        for key in sorted(item.av.keys() & project.attribute.keys()):
            attribute = project.attribute[key]
            used[attribute.aname] += [
                (name, number) for name in attribute.labels(item.av[key]) if name
            ]
    labels = defaultdict(list)
    for label, number in reading.chosen(path, used, "attributes"):
        labels[number].append(label)

    named = {number for own in used.values() for _, number in own}
    found: dict[str, list[Instance]] = defaultdict(list)
    for number, item in enumerate(items):
        own = labels[number] if number in named else [NO_LABEL]
        found[_file(path, project, item.vid)] += [(label, item.z[0], item.z[-1]) for label in own]
    found = {name: rows for name, rows in found.items() if rows}
    for file in project.file.values():
        if medium_path(file.fname) not in found:
            reading.note("Without segments, and so unlabelled: {}.", file.fname)
    return {name: Entry(from_rows(rows)) for name, rows in found.items()}


def _file(path: Path, project: _Project, view: str) -> str:
    files = project.view[view].fid_list if view in project.view else [view]
    if len(files) != 1 or files[0] not in project.file:
        raise UserError(f"{path}: view {view} does not show one file. Give it exactly one in VIA.")
    return medium_path(project.file[files[0]].fname)
