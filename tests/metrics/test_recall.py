import numpy as np
import pytest

import dist_sstal
from dist_sstal.cli import main


def iou(a, b):
    return max(0, min(a[2], b[2]) - max(a[1], b[1])) / (max(a[2], b[2]) - min(a[1], b[1]))


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_a_plain_version(seed):
    random = np.random.default_rng(seed)

    def spans(label, count):
        times = random.uniform([0, 3], [30, 20], (count, 2)).cumsum(axis=1).tolist()
        return [(label, *span, random.random()) for span in times]

    truth = {video: spans("walk", 4) for video in "abcd"}
    found = {"a": spans("proposal", 100), "b": spans("proposal", 60), "c": spans("proposal", 40)}
    result = dist_sstal.evaluate(truth, found, metrics="recall")
    assert "mAP" not in result
    assert [*result["AR"]] == ["1", "5", "10", "50", "100"]
    for average, recall in result["AR"].items():
        covered = []
        for video, actions in truth.items():
            own = sorted(found.get(video, []), key=lambda row: -row[3])
            own = own[: len(own) * int(average) * 4 // 200]
            for least in np.arange(10, 20) / 20:
                covered += [any(iou(action, one) >= least for one in own) for action in actions]
        assert recall == pytest.approx(100 * np.mean(covered))


def test_all_metrics_are_printed(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("video,start,end,label\nv,0,10,a\n")
    (tmp_path / "d.csv").write_text("video,start,end,label,score\nv,0,7.2,a,1\n")
    files = ["--annotations", f"{tmp_path}/a.csv", "--detections", f"{tmp_path}/d.csv"]
    main(["evaluate", *files, "--metrics", "map,segmentation,recall"])
    printed = capsys.readouterr().out
    for part in ("100.00", "Too few videos (1)", "Frame accuracy 72.00", "AR@1 50.00"):
        assert part in printed
