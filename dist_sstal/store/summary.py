"""What packed data holds, in lines for people."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from dist_sstal.errors import some_of
from dist_sstal.formats.features import reading
from dist_sstal.segments import length
from dist_sstal.store.contents import Contents
from dist_sstal.store.manifest import Kind, Manifest, Role

_ROUNDING = 1e-4  # seconds
_ROLES = {Role.LABELED: "labelled", Role.UNLABELED: "unlabelled", Role.EVALUATION: "evaluation"}
_REMARKS = reading.REMARKS | {
    "past the end": "{:,} instances run past their video's end; training clips them.",
    "dropped": "{:,} instances are repeated, reversed or of zero length, and count for nothing.",
    "other subsets": "{:,} videos of other subsets are left out.",
    "unknown subsets": (
        "This data does not list the subsets that were left out of it. "
        "See that none of the {:,} unlabelled videos given is a test video."
    ),
    "missing": "{:,} annotated videos have no features and are left out, of the score too.",
    "no entry": "{:,} feature files have no annotation entry and are left out; see --unlabeled.",
    "kept wide": "{:,} videos have values that float16 would harm, and stay float32.",
    "indexed": "{:,} of your shards are read where they lie, so keep them.",
    "copied": "{:,} of your shards are copied, since training cannot read them as they are.",
}


def summary(
    heading: str, manifest: Manifest, contents: Contents, counts: Counter[str]
) -> Iterator[str]:
    """`counts` are those of the remarks that `contents` cannot show."""
    index, labels, entries = contents.index, contents.labels, contents.labels.counted
    classes = len(np.unique(labels.classes[entries]))
    yield (
        f"{heading}: {manifest.channels:,} channels, {classes:,} classes, "
        f"stride {manifest.stride:g}, window {manifest.window:g}"
    )
    roles = index.role[labels.owners[entries]]
    for role, name in _ROLES.items():
        own = index.role == role
        hours, instances = index.duration[own].sum() / 3600, (roles == role).sum()
        yield f"  {name:<10} {own.sum():>7,} videos {hours:9.2f} hours {instances:>9,} instances"
    yield from _rows(manifest)
    if len(partly := contents.spans.stretched):
        seconds = length(contents.spans.segments[contents.spans.kind == Kind.STRETCH]).sum()
        yield f"{len(partly):,} videos are labelled in stretches, {seconds / 60:,.1f} minutes."
    late = labels.segments[:, 1] > index.duration[labels.owners] + _ROUNDING
    dropped = len(labels.classes) - len(entries)
    counts = counts + Counter({"past the end": int(late.sum()), "dropped": dropped})
    yield from (text.format(counts[key]) for key, text in _REMARKS.items() if counts[key])
    if Role.EVALUATION not in index.role:
        yield "There is no evaluation subset, so training will give no score; see --holdout."


def _rows(manifest: Manifest) -> Iterator[str]:
    layout = manifest.layout
    if layout.names:
        yield f"Channels: {some_of(layout.names, 60)}."
    if layout.rate:
        yield f"By their clocks, the tables have {layout.rate:g} rows a second."
    if layout.pool > 1:
        kept = "mean, spread, minimum and maximum" if layout.spread else "mean"
        yield f"Every {layout.pool:,} rows are pooled into their {kept}; see --pool."
