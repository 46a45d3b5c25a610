import shutil
from dataclasses import replace

import numpy as np
import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import write_packed
from dist_sstal.tools.suggest import most_useful
from tests.helpers import pack_videos, tiny_videos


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


def test_what_was_just_labelled_is_not_suggested_again(train, tmp_path):
    videos = tiny_videos(training=4, evaluation=0)
    videos[1:] = [replace(v, role=Role.UNLABELED, actions=from_rows([])) for v in videos[1:]]
    data = pack_videos(tmp_path / "data", videos)
    run = train(tmp_path / "run", {"data": data, "labeled": 1, "steps": 1})
    [first] = dist_sstal.suggest(run, count=1)
    label = videos[0].actions.labels[0]
    (tmp_path / "new.csv").write_text(f"video,start,end,label\n{first.id},1,4,{label}\n")
    dist_sstal.pack(update=True, annotations=tmp_path / "new.csv", out=data)
    assert {one.id for one in dist_sstal.suggest(run)} == {"v1", "v2", "v3"} - {first.id}


def test_data_that_the_model_cannot_read_is_refused(tiny_run, tmp_path):
    write_packed(tmp_path / "stride", tiny_videos(), stride=4, window=16)
    pack_videos(
        tmp_path / "channels", [replace(v, features=v.features[:, :5]) for v in tiny_videos()]
    )
    for name in ("stride", "channels"):
        with pytest.raises(dist_sstal.UserError, match=f"has {name}"):
            dist_sstal.suggest(tiny_run, data=tmp_path / name, out=tmp_path / "out.csv")
