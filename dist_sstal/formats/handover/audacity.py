"""Audacity's label track."""

from dist_sstal.formats.handover.draft import Draft


def labels(draft: Draft) -> bytes:
    lines = (f"{start / 1000:f}\t{end / 1000:f}\t{label}\n" for start, end, label in draft.rows())
    return "".join(lines).encode()
