import random

import pytest

from dist_sstal.cli import printing_scores
from dist_sstal.formats.instances import distinct, from_rows
from dist_sstal.metrics.average_precision import score

THRESHOLDS = [0.1, 0.5, 0.75, 1.0]


def score_rows(truth, found, thresholds=THRESHOLDS):
    """Score (label, start, end) rows against (label, start, end, score) rows, by video."""
    detections = {
        v: from_rows([r[:3] for r in own], [r[3] for r in own]) for v, own in found.items()
    }
    return score({video: from_rows(own) for video, own in truth.items()}, detections, thresholds)


def loop_ap(truth, found, label, threshold):
    free = {(v, a, b) for v, own in truth.items() for name, a, b in own if name == label and a < b}
    total, hits = len(free), []
    ranked = [(-s, v, a, b) for v, own in found.items() for name, a, b, s in own if name == label]
    for _, video, start, end in sorted(ranked):
        best, best_overlap = None, 0
        for other, a, b in sorted(free):
            shared = min(end, b) - max(start, a)
            if other == video and shared > 0:
                overlap = shared / (max(end, b) - min(start, a))
                if overlap >= threshold and overlap > best_overlap:
                    best, best_overlap = (other, a, b), overlap
        hits.append(best is not None)
        free.discard(best)
    precision = [sum(hits[: n + 1]) / (n + 1) for n in range(len(hits))]
    return 100 * sum(max(precision[n:]) for n, hit in enumerate(hits) if hit) / total


def random_case(rng):
    """Whole numbers make ties in score and overlap common."""

    def row(labels):
        start = rng.randint(-2, 12)
        return rng.choice(labels), start, start + rng.randint(-1, 8)

    truth = {video: [row("abc") for _ in range(rng.randint(0, 12))] for video in "uvwx"}
    found = {
        v: [(*row("abz"), rng.randint(-2, 2)) for _ in range(rng.randint(0, 30))] for v in "vwxy"
    }
    return truth, found


def test_worked_example(capsys):
    truth = {"v": [("a", 0, 10), ("a", 20, 30)]}
    found = {"v": [("a", 0, 10, 0.9), ("a", 1, 10, 0.8), ("a", 20, 26, 0.7)]}
    result = score_rows(truth, found, [0.5, 0.7])
    assert result["mAP"] == pytest.approx({"0.5": 100 * (1 + 2 / 3) / 2, "0.7": 50})
    printing_scores.score(result)
    assert capsys.readouterr().out.splitlines()[1].split() == ["mAP", "83.33", "50.00", "66.67"]


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_a_plain_loop(seed):
    truth, found = random_case(random.Random(seed))
    result = score_rows(truth, found)
    labels = {name for own in truth.values() for name, a, b in own if a < b}
    for threshold in THRESHOLDS:
        expected = {label: loop_ap(truth, found, label, threshold) for label in labels}
        key = f"{threshold:g}"
        assert {label: ap[key] for label, ap in result["AP"].items()} == pytest.approx(expected)
        assert result["mAP"][key] == pytest.approx(sum(expected.values()) / len(labels))


@pytest.mark.parametrize("seed", range(10))
def test_order_never_matters(seed):
    rng = random.Random(seed)
    case = random_case(rng)
    shuffled = [{v: rng.sample(side[v], len(side[v])) for v in reversed(side)} for side in case]
    assert score_rows(*shuffled) == score_rows(*case)


def test_absent_classes_are_left_out_and_undetected_ones_score_zero():
    truth = {"v": [("b", 0, 1), ("c", 2, 3)]}
    found = {"v": [("a", 2, 3, 9), ("b", 0, 1, 1)], "stranger": [("b", 0, 1, 2)]}
    result = score_rows(truth, found, [0.5])
    assert result["AP"] == {"b": {"0.5": 50}, "c": {"0.5": 0}}
    assert result["detections_of_unknown_classes"] == result["detections_in_unknown_videos"] == 1
    assert score_rows(truth, {})["average_mAP"] == 0


def test_distinct_keeps_shared_spans_and_overlaps():
    rows = [("a", 0, 2), ("b", 0, 2), ("a", 0, 2), ("a", 3, 3), ("a", 5, 4), ("a", 1, 3)]
    kept = distinct(from_rows(rows))
    assert kept.labels == ["a", "b", "a"]
    assert kept.segments.tolist() == [[0, 2], [0, 2], [1, 3]]
