"""Raw sensor tables through `pack` and `train`, with no preparation but a table of their labels.

    python -m benchmarks.packing.swimming CHECKOUT/data/processed_30hz_relabeled OUT

CHECKOUT is one of brunnergino/swimming-recognition-lap-counting (Brunner et al., ISWC 2019).
"""

import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import dist_sstal

RATE = 30
CLASSES = (None, "freestyle", "breaststroke", "backstroke", "butterfly", "turn")


def actions(file: Path) -> Iterator[tuple[str, float, float, str, str]]:
    """The runs of a recording's `label` column. Every fourth swimmer is tested on."""
    labels = pd.read_csv(file, usecols=["label"]).label.to_numpy(int)
    if not {*labels} <= {*range(len(CLASSES))}:  # a few have codes that are not documented
        return
    subset = "train" if int(file.parent.name) % 4 else "test"
    for start, end in pairwise([0, *np.flatnonzero(np.diff(labels)) + 1, len(labels)]):
        if name := CLASSES[labels[start]]:
            yield file.stem, start / RATE, end / RATE, name, subset


def main(recordings: Path, out: Path) -> None:
    rows = [row for file in sorted(recordings.glob("*/*.csv")) for row in actions(file)]
    out.mkdir(parents=True, exist_ok=True)
    table = pd.DataFrame(rows, columns=["video", "start", "end", "label", "subset"])
    table.to_csv(out / "labels.csv", index=False)
    print(dist_sstal.pack(features=recordings, annotations=out / "labels.csv", out=out / "data"))
    result = dist_sstal.train(out / "run", data=out / "data")
    assert result
    print(f"Average mAP {result['average_mAP']:.1f} on {result['videos']} test recordings")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
