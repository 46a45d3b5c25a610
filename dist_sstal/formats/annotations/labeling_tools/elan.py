"""ELAN's .eaf: tiers of annotations between time slots, in milliseconds."""

import math
from collections import Counter
from pathlib import Path, PurePosixPath
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations.entry import NO_LABEL, Entry, Instance
from dist_sstal.formats.annotations.labeling_tools.xml_files import read_xml
from dist_sstal.formats.annotations.naming import medium_path, recording_of
from dist_sstal.formats.annotations.reading import Reading, within_limit
from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.stretches import is_mark
from dist_sstal.formats.text import clean

# In the files that this package writes, a tier's type is this and its class, and a property
# holds the video's id.
OWN_TYPE, OWN_ID = "dist-sstal:", "dist-sstal:video"
_UNALIGNED = math.nan


def read(path: Path, reading: Reading) -> dict[str, Entry]:
    root = read_xml(path)
    header = root.find("HEADER")
    if root.tag != "ANNOTATION_DOCUMENT" or header is None:
        raise UserError(f"{path} is no ELAN document. Save it again from ELAN.")
    if (unit := header.get("TIME_UNITS", "milliseconds")) != "milliseconds":
        raise UserError(f"{path} counts {unit:.40}. Save it again from ELAN, in milliseconds.")
    name, other_ids, origin = _recording(path, header, reading)
    spans = _spans(path, root, origin)
    tiers: dict[str, list[Instance]] = {}
    own: list[Instance] = []
    for tier in root.iterfind("TIER"):
        title, kind = clean(tier.get("TIER_ID", "")), tier.get("LINGUISTIC_TYPE_REF", "")
        is_own = kind.startswith(OWN_TYPE)
        found = [(_value(one), one.get("ANNOTATION_ID")) for one in tier.iterfind("ANNOTATION/*")]
        # A tier without any values is one class, and its annotations say when.
        nameless = NO_LABEL if any(value for value, _ in found) and not is_mark(title) else title
        nameless = kind.removeprefix(OWN_TYPE) if is_own and not is_mark(title) else nameless
        rows = [(value or nameless, *spans[key]) for value, key in found]
        tiers.setdefault(title, []).extend(rows)
        own += rows if is_own else []
    if not reading.tiers and len(own) == sum(map(len, tiers.values())):
        rows = own
    else:
        rows = reading.chosen(path, tiers, "tiers")
    for label, start, end in rows:
        if math.isnan(start + end):
            raise UserError(
                f"{path}: the annotation {label!r:.60} has no times of its own. Align it in "
                "ELAN, or choose its parent tier with --tiers."
            )
    return {name: Entry(from_rows(rows), other_ids=other_ids)}


def _recording(path: Path, header: Element, reading: Reading) -> tuple[str, tuple[str, ...], float]:
    """The recording's path, its other ids, and its time at the document's 0.

    It is the linked medium that has the document's name, or else the first one.
    """
    own_name, own_ids = recording_of(reading.relative(path))
    media = {
        medium_path(unquote(one.get("MEDIA_URL", "")).removeprefix("file:")): one
        for one in header.iterfind("MEDIA_DESCRIPTOR")
        if one.get("MEDIA_URL")
    }
    namesakes = [name for name in media if PurePosixPath(name).stem == PurePosixPath(own_name).stem]
    medium = next(iter([*namesakes, *media]), None)
    origin = media[medium].get("TIME_ORIGIN", "0") if medium else "0"
    in_step = [name for name, one in media.items() if one.get("TIME_ORIGIN", "0") == origin]
    stated = [f"{one.text}.eaf" for one in header.iterfind(f"PROPERTY[@NAME='{OWN_ID}']")]
    name = own_name if namesakes else medium or medium_path([*stated, own_name][0])
    return name, (*stated, *in_step, own_name, *own_ids), _milliseconds(origin, path)


def _spans(path: Path, root: Element, origin: float) -> dict[str | None, tuple[float, float]]:
    """Each annotation's seconds. One that refers to another has that one's, if it is alone."""
    slots = {
        slot.get("TIME_SLOT_ID"): within_limit((_milliseconds(value, path) + origin) / 1000, path)
        for slot in root.iterfind("TIME_ORDER/TIME_SLOT")
        if (value := slot.get("TIME_VALUE"))
    }
    spans, children = {}, dict[str | None, list[str | None]]()
    for tier in root.iterfind("TIER"):
        annotations = tier.findall("ANNOTATION/*")
        siblings = Counter(one.get("ANNOTATION_REF") for one in annotations)
        for one in annotations:
            ends = (slots.get(one.get(f"TIME_SLOT_REF{n}", ""), _UNALIGNED) for n in (1, 2))
            key, parent = one.get("ANNOTATION_ID"), one.get("ANNOTATION_REF")
            if key in spans:
                raise UserError(f"{path} has two annotations with the id {key}. Mend it there.")
            spans[key] = (next(ends), next(ends))
            if parent and siblings[parent] == 1:
                children.setdefault(parent, []).append(key)
    waiting = [key for key, (start, _) in spans.items() if not math.isnan(start)]
    while waiting:
        for child in children.pop(parent := waiting.pop(), ()):
            spans[child] = spans[parent]
            waiting.append(child)
    return spans


def _value(annotation: Element) -> str:
    return clean(" ".join(annotation.findtext("ANNOTATION_VALUE", "").split()))


def _milliseconds(text: str, path: Path) -> float:
    try:
        return float(text)
    except ValueError:
        raise UserError(f"{path} has the time {text!r:.40}. Write whole milliseconds.") from None
