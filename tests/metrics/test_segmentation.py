from itertools import groupby

import numpy as np
import pytest

import dist_sstal


def runs(frames):
    found, start = [], 0
    for label, run in groupby(frames):
        found.append((label, start, start := start + len([*run])))
    return [run for run in found if run[0] != "-"]


def distance(one, other):
    table = [[max(i, j) for j in range(len(other) + 1)] for i in range(len(one) + 1)]
    for i, a in enumerate(one):
        for j, b in enumerate(other):
            table[i + 1][j + 1] = min(
                table[i][j] + (a != b), table[i][j + 1] + 1, table[i + 1][j] + 1
            )
    return table[-1][-1]


def plain_scores(videos):
    pairs = [pair for true, found in videos for pair in zip(true, found, strict=True)]
    edits, hits, segments = [], {0.1: 0, 0.25: 0, 0.5: 0}, 0
    for true, found in ([*map(runs, video)] for video in videos):
        apart = distance([run[0] for run in true], [run[0] for run in found])
        edits.append(1 - apart / max(len(true), len(found), 1))
        segments += len(true) + len(found)
        ious = [
            [(a == b) * (min(e, f) - max(s, t)) / (max(e, f) - min(s, t)) for b, t, f in true]
            for a, s, e in found
        ]
        for least in hits:
            hits[least] += len({np.argmax(row) for row in ious if max(row, default=0) >= least})
    f1 = [2 * count / segments for count in hits.values()]
    return 100 * np.array([np.mean([a == b for a, b in pairs]), np.mean(edits), *f1])


def scores(truth, found, **flags):
    result = dist_sstal.evaluate(truth, found, metrics="segmentation", **flags)
    return [
        result["frame_accuracy"],
        result["edit"],
        *map(result["F1"].get, ("0.1", "0.25", "0.5")),
    ]


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.parametrize(("rate", "fps"), [(29.97, 29.97), (10, None)])
def test_agrees_with_a_plain_version_on_frames(seed, rate, fps):
    random = np.random.default_rng(seed)

    def frames(count):
        return (
            random.choice([*"-abc"], count).repeat(random.integers(1, 12, count))[:count].tolist()
        )

    videos = [(frames(count), frames(count)) for count in (60, 35, 4)]
    truth, found = {}, {}
    for name, (true, detected) in zip("uvw", videos, strict=True):
        actions = [(label, a / rate, b / rate) for label, a, b in runs(true)]
        truth[name] = {"annotations": actions, "duration": len(true) / rate}
        found[name] = [(label, a / rate, b / rate, 1) for label, a, b in runs(detected)]
    assert scores(truth, found, fps=fps) == pytest.approx(plain_scores(videos))


def test_overlaps_go_to_the_shorter_truth_and_the_surer_detection():
    truth = {"v": [("a", 0, 10), ("b", 4, 6)]}
    assert scores(truth, {"v": [("b", 4, 6, 0.9), ("a", 0, 10, 0.5)]}) == [100] * 5
    hidden = scores(truth, {"v": [("b", 4, 6, 0.4), ("a", 0, 10, 0.5)]})
    assert hidden == pytest.approx([80, 100 / 3, 50, 50, 0])


def test_only_stretches_count():
    truth = {"v": [("[labeled]", 10, 20), ("a", 5, 15)]}
    assert scores(truth, {"v": [("a", 0, 16, 1), ("a", 30, 40, 1)]}) == [90, 100, 100, 100, 100]
