import random

import pytest

from dist_sstal.formats.instances import distinct, from_rows
from dist_sstal.metrics.average_precision import score
from dist_sstal.metrics.error_types import Kind, diagnose

TRUTH = from_rows([("run", 0, 10), ("jump", 20, 30), ("sit", 30, 40), ("run", 50, 60)])


def found(*rows):
    return from_rows([row[:3] for row in rows], [row[3] for row in rows])


@pytest.mark.parametrize(
    ("detection", "kind"),
    [
        (("run", 0, 5), Kind.CORRECT),
        (("run", 0, 4.9), Kind.POOR_BOUNDARIES),
        (("run", 0, 1), Kind.POOR_BOUNDARIES),
        (("run", 0, 0.9), Kind.BACKGROUND),
        (("run", 12, 18), Kind.BACKGROUND),
        (("run", 20, 30), Kind.WRONG_CLASS),
        (("unknown", 20, 22), Kind.WRONG_CLASS),
        (("sit", 20, 33), Kind.WRONG_CLASS),  # a close fit to another class outweighs a loose one
        (("sit", 26, 32), Kind.POOR_BOUNDARIES),  # of two loose fits, its own class counts
    ],
)
def test_the_kind_of_one_detection(detection, kind):
    assert diagnose(TRUTH, found((*detection, 1)), 0.5)[0].tolist() == [kind]


def test_the_best_score_finds_the_action_and_others_are_duplicates():
    kinds, finder = diagnose(TRUTH, found(("run", 50, 60, 0.2), ("run", 52, 60, 0.9)), 0.5)
    assert kinds.tolist() == [Kind.DUPLICATE, Kind.CORRECT]
    assert finder.tolist() == [-1, -1, -1, 1]


def test_either_side_may_be_empty():
    assert diagnose(from_rows([]), found(("run", 0, 1, 1)), 0.5)[0].tolist() == [Kind.BACKGROUND]
    assert diagnose(TRUTH, found(), 0.5)[1].tolist() == [-1] * 4


@pytest.mark.parametrize("seed", range(5))
def test_correct_detections_are_the_hits_of_average_precision(seed):
    rng = random.Random(seed)

    def row():
        start = rng.randint(0, 400)
        return "a", start, start + rng.randint(1, 8)

    truth = distinct(from_rows([row() for _ in range(300)]))
    detections = found(*[(*row(), -rank) for rank in range(1200)])
    hits = diagnose(truth, detections, 0.5)[0] == Kind.CORRECT
    precision = [hits[: n + 1].mean() for n in range(len(hits))]
    area = sum(max(precision[n:]) for n in hits.nonzero()[0]) / len(truth)
    assert 100 * area == pytest.approx(score({"v": truth}, {"v": detections}, [0.5])["average_mAP"])
