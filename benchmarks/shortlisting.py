"""The F1 at tIoU 0.5 of a run's default list, and of the list at the best threshold."""

import argparse
from pathlib import Path

import numpy as np

from dist_sstal.inference.inputs import packed_readers
from dist_sstal.inference.localizer import Localizer
from dist_sstal.inference.shortlist import shortlist
from dist_sstal.model.model_file import load_model
from dist_sstal.runs.folder import RunFolder
from dist_sstal.segments import Actions, tiou
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData


def matches(truth: Actions, found: Actions) -> int:
    open_ = np.ones(len(truth), bool)
    for one in (-found.scores).argsort():
        same = np.array(truth.labels) == found.labels[one]
        overlaps = tiou(truth.segments, found.segments[one]) * (same & open_)
        if overlaps.max(initial=0) >= 0.5:
            open_[overlaps.argmax()] = False
    return int((~open_).sum())


def describe(run: Path) -> str:
    data, (card, detector) = PackedData(RunFolder(run).saved_config().data), load_model(run)
    videos = data.videos(Role.EVALUATION).tolist()
    truths = [data.actions(video) for video in videos]
    ranked = [found for _, found in Localizer(card, detector).each(packed_readers(data, videos))]

    def f1(threshold: float) -> float:
        lists = [shortlist(found, card, threshold) for found in ranked]
        return 200 * sum(map(matches, truths, lists, strict=False)) / sum(map(len, truths + lists))

    best = max(np.arange(0.05, 0.9, 0.01), key=f1)
    return f"F1 {f1(card.threshold):.1f} at {card.threshold:.2f}; best {f1(best):.1f} at {best:.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.shortlisting", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    for run in parser.parse_args().runs:
        print(run, describe(run), sep="\t")
