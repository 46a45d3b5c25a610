"""What each of the student's points is taught, and whether by labels or by the teacher."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from dist_sstal.augment.views import at_positions, carry, show
from dist_sstal.config import Config
from dist_sstal.methods.contract import Teaching
from dist_sstal.model.head.points import Points
from dist_sstal.model.head.targets import Targets, assign, one_hot
from dist_sstal.segments import intersection
from dist_sstal.streams.batch import Batch, Instances, Supervision, take


class Syllabus(NamedTuple):
    targets: Targets
    teacher_scores: Tensor  # [rows, points, classes]
    kinds: Tensor  # [rows, points, 2] whether a point is labelled, and whether unlabelled


def syllabus(
    batch: Batch, teaching: Teaching | None, points: Points, classes: int, config: Config
) -> Syllabus:
    labels, truth = batch.labels, one_hot(batch.labels.classes, classes)
    scores = truth.new_zeros(*points.crop.shape, classes)
    if teaching:
        taught = slice(len(scores) - len(teaching.scores), None)
        labels, truth = _with_pseudo_labels(labels, truth, teaching, batch.supervision, taught)
        same = _teachers_points(batch, points, taught)
        scores[taught] = at_positions(teaching.scores, same)
    shown = labels._replace(segments=carry(labels.segments, batch.view.from_source))
    targets = assign(points, shown, classes, config.loss.center_radius, truth)
    kind = show(batch.supervision, batch.view)[:, points.time.long()] * (points.crop > 0)
    # Without a teacher, the rows around a labelled stretch would be taught as background.
    unlabeled = (kind == Supervision.UNLABELED) & (teaching is not None)
    kinds = torch.stack([kind == Supervision.LABELED, unlabeled], -1)
    if teaching and teaching.inside is not None and targets.inside is not None:
        theirs = at_positions(teaching.inside, same)
        targets.inside[taught] = theirs.where(kinds[taught, :, 1:], targets.inside[taught])
    return Syllabus(targets, scores, kinds.float())


def _with_pseudo_labels(
    labels: Instances, truth: Tensor, teaching: Teaching, supervision: Tensor, taught: slice
) -> tuple[Instances, Tensor]:
    """Fill the slots that true labels leave with the pseudo labels that touch no labelled row."""
    labeled_before = F.pad((supervision[taught] == Supervision.LABELED).cumsum(1), (1, 0))
    start, end = teaching.labels.segments.unbind(-1)
    first, stop = (edge.clamp(0, supervision.shape[1]).long() for edge in (start.ceil(), end + 1))
    clear = labeled_before.gather(1, first) == labeled_before.gather(1, stop)
    pseudo = teaching.labels._replace(weight=teaching.labels.weight * clear)

    own = _completed(take(labels, taught), teaching.labels, supervision[taught])
    unused = torch.cat([(side.weight == 0) & ~side.ignored for side in (own, pseudo)], 1)
    order = unused.argsort(dim=1, stable=True)[:, : own.weight.shape[1]]

    def filled(every: Tensor, true: Tensor, further: Tensor) -> Tensor:
        both = torch.cat([true, further], 1)
        return torch.cat([every[: taught.start], at_positions(both, order)])

    merged = Instances(*map(filled, labels, own, pseudo, strict=True))
    return merged, filled(truth, truth[taught], teaching.truth)


def _completed(own: Instances, pseudo: Instances, supervision: Tensor) -> Instances:
    """An action that a stretch cuts keeps its class, and takes its hidden end from the teacher."""
    start, end = own.segments.unbind(-1)
    outside = torch.stack([start - 1, end + 1], -1).round().clamp(0, supervision.shape[1] - 1)
    hidden = at_positions(supervision, outside.long().flatten(1)) == Supervision.UNLABELED
    hidden = hidden.view_as(outside)
    shared = intersection(own.segments.unsqueeze(2), pseudo.segments.unsqueeze(1))
    most, match = (shared * (pseudo.weight > 0).unsqueeze(1)).max(2)
    done = own.ignored & hidden.any(-1) & (most > (end - start) / 2)
    first, last = at_positions(pseudo.segments, match).unbind(-1)
    whole = torch.stack([start.minimum(first), end.maximum(last)], -1)
    segments = whole.where(hidden & done.unsqueeze(-1), own.segments)
    return Instances(segments, own.classes, own.weight + done, own.ignored & ~done)


def _teachers_points(batch: Batch, points: Points, taught: slice) -> Tensor:
    """For each of the student's points, the teacher's on the same level that saw that moment."""
    time = show(batch.teacher_views[0].from_source.mean(-1), take(batch.view, taught))
    return points.at(points.level, (time[:, points.time.long()].round() / points.stride))
