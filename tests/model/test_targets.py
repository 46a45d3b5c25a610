import math

import pytest
import torch

from dist_sstal.losses.classification import focal_loss
from dist_sstal.losses.regression import distance_iou_loss
from dist_sstal.model.head.points import Points
from dist_sstal.model.head.targets import Targets, assign
from dist_sstal.streams.batch import Instances
from tests.model.helpers import crop_of

RANGES = [(0, 4), (4, 8), (8, 16), (16, math.inf)]
CLASSES = 3


def assigned(instances, crop):
    """`instances` are (start, end, class, weight, ignored)."""
    start, end, classes, weight, ignored = (
        torch.tensor([column]) for column in zip(*instances, strict=True)
    )
    slots = Instances(torch.stack([start, end], -1).float(), classes, weight.float(), ignored)
    points = Points.of(crop[None], range(len(RANGES)))
    return points, Targets(*(part[0] for part in assign(points, slots, CLASSES, 1.5)))


def positives(*instances):
    """The classes and segment of each positive (level, time)."""
    points, targets = assigned([(*one, 1, False) for one in instances], crop_of(64, (0, 64)))
    return {
        (int(points.level[i]), int(points.time[i])): (
            targets.classes[i].nonzero().flatten().tolist(),
            targets.segments[i].tolist(),
        )
        for i in targets.weight.nonzero().flatten()
    }


def test_an_action_lands_near_its_centre_on_the_level_of_its_length():
    assert positives((10, 14, 1)) == {(0, t): ([1], [10, 14]) for t in (11, 12, 13)}
    # From 28 the start is 8 away, which is in the ranges of two levels.
    assert positives((20, 30, 0)) == dict.fromkeys([(1, 24), (1, 26), (2, 28)], ([0], [20, 30]))
    assert positives((0, 60, 2)) == {(3, t): ([2], [0, 60]) for t in (24, 32, 40)}


def test_two_classes_on_one_span_are_both_taught():
    assert positives((10, 14, 0), (10, 14, 2)) == {(0, t): ([0, 2], [10, 14]) for t in (11, 12, 13)}


@pytest.mark.parametrize("outer_class", [0, 1])
def test_the_shorter_of_two_overlapping_actions_wins_a_point(outer_class):
    inner = dict.fromkeys([(0, 23), (0, 24), (0, 25), (1, 22), (1, 26)], ([0], [21, 27]))
    outer = {(1, 24): ([outer_class], [20, 28])}
    assert positives((20, 28, outer_class), (21, 27, 0)) == inner | outer


def test_an_ignored_instance_is_neither_its_class_nor_background():
    points, targets = assigned([(20, 30, 1, 0, True)], crop_of(64, (0, 64)))
    real, inside = points.crop[0] > 0, (points.time > 20) & (points.time < 30)
    assert not targets.weight.any() and not targets.classes.any()
    assert torch.equal(targets.class_weight > 0, torch.stack([real, real & ~inside, real], 1))


def plain_target(time, level, instances):
    """One real point's classes, their weights, and the instance to regress."""
    low, high = RANGES[level]
    inside = [one for one in instances if one[0] < time < one[1]]
    fitting = [
        one
        for one in inside
        if one[3] > 0
        and abs(time - (one[0] + one[1]) / 2) < 1.5 * 2**level
        and low <= max(time - one[0], one[1] - time) <= high
    ]
    best = min(fitting, key=lambda one: one[1] - one[0], default=None)
    classes, weights = [0] * CLASSES, [1] * CLASSES
    for _, _, label, _, ignored in inside:
        weights[label] *= not ignored
    for start, end, label, _, _ in fitting:
        if end - start == best[1] - best[0]:
            classes[label], weights[label] = 1, best[3]
    return classes, weights, best


@pytest.mark.parametrize("seed", range(5))
def test_targets_equal_a_plain_loop(seed):
    torch.manual_seed(seed)
    instances = []
    for _ in range(30):
        start = torch.randint(200, ()).item() / 2  # halves, so that ties and exact bounds occur
        end = start + math.ceil(2 * 60 ** torch.rand(()).item()) / 2
        weight, ignored = [(1, False), (0.5, False), (0, True), (0, False)][torch.randint(4, ())]
        instances.append((start, end, torch.randint(CLASSES, ()).item(), weight, ignored))
    points, targets = assigned(instances, crop_of(128, (0, 53), (64, 57)))
    assert targets.weight.count_nonzero() > 10
    for i, (time, level) in enumerate(
        zip(points.time.tolist(), points.level.tolist(), strict=True)
    ):
        classes, weights, best = plain_target(time, level, instances)
        if not points.crop[0, i]:
            classes, weights, best = [0] * CLASSES, [0] * CLASSES, None
        assert targets.classes[i].tolist() == classes
        assert targets.class_weight[i].tolist() == weights
        known = {one[2] for one in instances if one[0] < time < one[1] and (one[3] or one[4])}
        assert targets.inside[i].tolist() == [label in known for label in range(CLASSES)]
        assert targets.weight[i] == (best[3] if best else 0)
        if best:
            assert targets.segments[i].tolist() == [*best[:2]]
            assert instances[targets.slot[i]] == best


def only(**parts):
    return Targets(**dict.fromkeys(Targets._fields) | parts)


@pytest.mark.parametrize(
    ("score", "truth", "smoothing", "expected"),
    [
        (0.8, 1, 0, 0.25 * 0.2**2 * -math.log(0.8)),
        (0.8, 0, 0, 0.75 * 0.8**2 * -math.log(0.2)),
        # With one class, smoothing by 0.2 makes the truth 0.9.
        (0.8, 1, 0.2, 0.3 * 0.26**2 * -(0.9 * math.log(0.8) + 0.1 * math.log(0.2))),
    ],
)
def test_focal_loss_by_hand(score, truth, smoothing, expected):
    logits, weight = torch.full((2, 2, 1), score).logit(), torch.tensor([[1, 0], [1, 0.5]])
    targets = only(classes=torch.full((2, 2, 1), float(truth)), class_weight=weight[..., None])
    assert focal_loss(logits, targets, smoothing).flatten().tolist() == pytest.approx(
        [expected, 0, expected, 0.5 * expected], rel=1e-5
    )


@pytest.mark.parametrize(
    ("segment", "expected"),
    [
        ((2, 8), 0),
        ((4, 6), 1 - 2 / 6),
        ((4, 12), 1 - 4 / 10 + (3 / 10) ** 2),
        ((3, 3), 1 + (2 / 6) ** 2),
    ],
)
def test_distance_iou_loss_by_hand(segment, expected):
    targets = only(segments=torch.tensor([[[2.0, 8]]]), weight=torch.tensor([[0.5]]))
    loss = distance_iou_loss(torch.tensor([[segment]]).float(), targets)
    assert loss.item() == pytest.approx(0.5 * expected)


def test_an_empty_slot_gives_no_loss_and_no_gradient():
    segments = torch.zeros(1, 1, 2, requires_grad=True)
    loss = distance_iou_loss(segments, only(segments=segments.detach(), weight=torch.zeros(1, 1)))
    loss.backward()
    assert loss == 0 and not segments.grad.any()
