"""Packed data of format 1. Format 2 only adds fields and tables, all of them optional."""

import re
from typing import Any

_SPACE_OUTSIDE_TEXT = re.compile(rb'("(?:[^"\\]|\\.)*")|\s+')


def upgraded_manifest(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 did not list the videos that it withheld, so nothing says that there are none."""
    if fields["version"] == 1:
        return fields | {"version": 2, "lists_withheld": False}
    return fields


def fingerprinted(manifest: bytes) -> bytes:
    """The stored bytes of a manifest, spelled as format 1 spelled them for its fingerprint.

    So a run resumes on the same data, whichever release packed it.
    """
    compact = _SPACE_OUTSIDE_TEXT.sub(rb"\1", manifest)
    return re.sub(rb'^{"version":\d+', b'{"version":1', compact)
