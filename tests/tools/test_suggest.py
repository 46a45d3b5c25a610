import shutil

import numpy as np

from dist_sstal.cli import main
from dist_sstal.formats.detections import read_detections
from dist_sstal.tools.suggest import most_useful


def test_rare_classes_come_first_and_picks_complement_each_other():
    doubts = np.array([[9.0, 0, 0], [0, 4, 0], [0, 3.5, 0], [0, 0, 3]])
    picks = list(most_useful(doubts, examples=np.array([100.0, 1, 1]), count=9))
    assert picks == [(1, 1), (3, 2), (2, 1), (0, 0)]


def test_suggestions_are_unlabelled_and_corrections_are_kept(tiny_run, tmp_path, capsys):
    run = shutil.copytree(tiny_run, tmp_path / "run")
    capsys.readouterr()
    main(["suggest", str(run), "--count", "2"])
    ids = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    unlabeled = {f"v{n}" for n in range(8)} - set((run / "labeled.txt").read_text().split())
    assert len(set(ids)) == 2 and set(ids) <= unlabeled
    assert list(read_detections(run / "suggestions.csv")) == ids

    (run / "suggestions.csv").write_text("corrected")
    main(["suggest", str(run), "--count", "2"])
    assert (run / "suggestions.csv").read_text() == "corrected"
    assert list(read_detections(run / "suggestions-2.csv")) == ids
