"""ELAN's .eaf, with a tier for each class."""

import itertools
import mimetypes
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from dist_sstal.formats.annotations.labeling_tools.elan import OWN_ID, OWN_TYPE
from dist_sstal.formats.handover.draft import Draft
from dist_sstal.formats.stretches import LABELED

_DOCUMENT = {
    "AUTHOR": "dist-sstal",
    "DATE": "2000-01-01T00:00:00Z",  # required; fixed, so that equal labels give equal files
    "FORMAT": "3.0",
    "VERSION": "3.0",
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}
type _Row = tuple[int, int, str]


def document(video: str, draft: Draft, classes: Sequence[str], path: Path) -> bytes:
    """`path` is where the document will lie, so that it can move together with its medium."""
    root, rows = Element("ANNOTATION_DOCUMENT", _DOCUMENT), draft.rows()
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    if draft.medium:
        SubElement(header, "MEDIA_DESCRIPTOR", _link(draft.medium, path))
    SubElement(header, "PROPERTY", NAME=OWN_ID).text = video
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(len(rows))

    # Each boundary has a slot of its own, or dragging one would move its neighbour's too.
    slots, times = {}, SubElement(root, "TIME_ORDER")
    boundaries = sorted((row[side], n, side) for n, row in enumerate(rows) for side in (0, 1))
    for number, (time, row, side) in enumerate(boundaries, 1):
        slots[row, side] = f"ts{number}"
        SubElement(times, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))

    names = [*dict.fromkeys([LABELED, *classes, *(row[2] for row in rows)])]
    for title, name, own in _tiers(names, rows):
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=OWN_TYPE + name, TIER_ID=title)
        for row in own:
            ends = {f"TIME_SLOT_REF{side + 1}": slots[row, side] for side in (0, 1)}
            annotation = SubElement(tier, "ANNOTATION")
            span = SubElement(annotation, "ALIGNABLE_ANNOTATION", ends, ANNOTATION_ID=f"a{row + 1}")
            SubElement(span, "ANNOTATION_VALUE").text = name
    for name in names:
        kind = {"LINGUISTIC_TYPE_ID": OWN_TYPE + name, "TIME_ALIGNABLE": "true"}
        SubElement(root, "LINGUISTIC_TYPE", kind, GRAPHIC_REFERENCES="false")
    indent(root)
    return tostring(root, "UTF-8", xml_declaration=True)


def _tiers(names: list[str], rows: list[_Row]) -> Iterator[tuple[str, str, list[int]]]:
    """Each tier's title, class and rows. ELAN allows no overlap within a tier."""
    lanes: dict[str, list[list[int]]] = {name: [[]] for name in names}
    for row, (start, _, name) in enumerate(rows):
        free = next((lane for lane in lanes[name] if not lane or rows[lane[-1]][1] <= start), None)
        if free is None:
            lanes[name].append(free := [])
        free.append(row)
    for name, own in lanes.items():
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        titles = itertools.chain([name], (title for title in numbered if title not in lanes))
        yield from ((title, name, lane) for title, lane in zip(titles, own, strict=False))


def _link(medium: Path, document: Path) -> dict[str, str]:
    """ELAN writes paths as they are, without escaping them as a URL would."""
    relative = Path(os.path.relpath(medium.absolute(), document.absolute().parent)).as_posix()
    return {
        "MEDIA_URL": f"file:///{Path(os.path.normpath(medium.absolute())).as_posix().lstrip('/')}",
        "MIME_TYPE": mimetypes.guess_file_type(medium)[0] or "unknown",
        "RELATIVE_MEDIA_URL": relative if relative.startswith("../") else f"./{relative}",
    }
