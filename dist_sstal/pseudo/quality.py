"""How good the pseudo labels are, where `--labeled` hid the real ones. It only observes."""

from collections.abc import Sequence

import numpy as np

from dist_sstal.metrics.matching import UNMATCHED, Spans, match
from dist_sstal.segments import tiou
from dist_sstal.store.manifest import Role
from dist_sstal.streams.batch import Instances
from dist_sstal.streams.rows import Crop, row_labels
from dist_sstal.streams.training_set import TrainingSet

MATCH_TIOU = 0.5


def tally(pseudo: Instances, rows: Sequence[Sequence[Crop]], training: TrainingSet) -> np.ndarray:
    """Labels kept, true instances, matches and the matches' summed tIoU, to be added over ranks."""
    totals = np.zeros(4)
    columns = (column.cpu().numpy() for column in (pseudo.segments, pseudo.classes, pseudo.weight))
    for crops, segments, classes, weight in zip(rows, *columns, strict=True):
        for crop in crops:
            if not _has_hidden_labels(crop.video, training):
                continue
            center = segments.mean(1) - crop.at + 0.5
            own = (weight > 0) & (center >= 0) & (center <= crop.rows)
            truth, true_classes, _ = row_labels([crop], training.hidden_labels)
            found = Spans(segments[own], classes[own])
            [partner] = match(Spans(truth, true_classes), found, [MATCH_TIOU], closest_first=True)
            hit = partner != UNMATCHED
            overlap = tiou(found.segments[hit], truth[partner[hit]])
            totals += own.sum(), len(truth), hit.sum(), overlap.sum(dtype=float)
    return totals


def _has_hidden_labels(video: int, training: TrainingSet) -> bool:
    data = training.data
    annotated = data.index.role[video] == Role.LABELED and data.stretches(video) is None
    return annotated and not training.is_labeled[video]


def summary(totals: np.ndarray) -> dict[str, float]:
    kept, true, matched, overlap = totals.tolist()
    ratios = {
        "pseudo_precision": (matched, kept),
        "pseudo_recall": (matched, true),
        "pseudo_tiou": (overlap, matched),
    }
    return {name: part / whole for name, (part, whole) in ratios.items() if whole}
