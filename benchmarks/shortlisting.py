"""The F1 at tIoU 0.5 of a run's short list on its evaluation videos, by kind of threshold.

The thresholds are chosen again by today's rule. The best single one is chosen on the evaluation
videos themselves, which no user could do.
"""

import argparse
from pathlib import Path

import numpy as np

from dist_sstal.inference.opening import open_model
from dist_sstal.inference.thresholds import thresholds_of
from dist_sstal.metrics.matching import UNMATCHED, match_video
from dist_sstal.runs.folder import RunFolder
from dist_sstal.runs.results import fitted
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.tools.report.timelines import MATCH_TIOU, scored_recordings
from dist_sstal.tools.suggest import labeled_now


def describe(run: RunFolder) -> str:
    data, localizer = PackedData(run.saved_config().data), open_model(run.path)
    training = TrainingSet(data, labeled_now(data, run), localizer.card.model)
    card = fitted(localizer, training).card
    videos = scored_recordings(run.truth, run.detections, card)
    scores = np.concatenate([one.found.scores for one in videos])
    right = np.concatenate([match_video(v.truth, v.found, MATCH_TIOU) != UNMATCHED for v in videos])
    own, actions = thresholds_of(card), sum(len(one.truth) for one in videos)

    def f1(threshold: float | np.ndarray) -> float:
        shown = scores >= threshold
        return 200 * right[shown].sum() / (shown.sum() + actions)

    by_class = np.array([own[label] for one in videos for label in one.found.labels])
    best = max(np.arange(0.05, 0.9, 0.01), key=f1)
    return (
        f"by class {f1(by_class):.1f}\tone for all {f1(card.threshold):.1f} at {card.threshold:.2f}"
        f"\tbest single {f1(best):.1f} at {best:.2f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks.shortlisting", description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    for run in parser.parse_args().runs:
        print(run, describe(RunFolder(run)), sep="\t")
