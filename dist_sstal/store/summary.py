"""What packed data holds, in lines for people."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from dist_sstal.segments import length
from dist_sstal.store.contents import Contents
from dist_sstal.store.manifest import Labels, Manifest, Role

_ROUNDING = 1e-4  # seconds
_ROLES = {Role.LABELED: "labelled", Role.UNLABELED: "unlabelled", Role.EVALUATION: "evaluation"}
_REMARKS = {
    "past the end": "{:,} instances run past their video's end; training clips them.",
    "dropped": "{:,} instances are repeated, reversed or of zero length, and count for nothing.",
    "other subsets": "{:,} videos of other subsets are left out.",
    "missing": "{:,} annotated videos have no features and are left out, of the score too.",
    "no entry": "{:,} feature files have no annotation entry and are left out; see --unlabeled.",
    "too large": "{:,} videos have values beyond float16, and stay float32.",
}


def summary(
    heading: str, manifest: Manifest, contents: Contents, counts: Counter[str]
) -> Iterator[str]:
    """`counts` are those of the remarks that `contents` cannot show."""
    index, labels = contents.index, contents.labels
    yield (
        f"{heading}: {manifest.channels:,} channels, {len(contents.classes):,} classes, "
        f"stride {manifest.stride:g}, window {manifest.window:g}"
    )
    for role, name in _ROLES.items():
        own = index.role == role
        hours, instances = index.duration[own].sum() / 3600, np.diff(labels.first)[own].sum()
        yield f"  {name:<10} {own.sum():>7,} videos {hours:9.2f} hours {instances:>9,} instances"
    late = labels.segments[:, 1] > index.duration[labels.owners] + _ROUNDING
    dropped = len(labels.classes) - len(counted(labels))
    counts = counts + Counter({"past the end": int(late.sum()), "dropped": dropped})
    yield from (text.format(counts[key]) for key, text in _REMARKS.items() if counts[key])
    if Role.EVALUATION not in index.role:
        yield "There is no evaluation subset, so training will give no score; see --holdout."


def counted(labels: Labels) -> np.ndarray:
    """The entries that `instances.distinct` keeps, for all videos at once."""
    rows = np.column_stack([labels.owners, labels.classes, labels.segments])
    _, first = np.unique(rows, axis=0, return_index=True)
    return first[length(labels.segments[first]) > 0]
