import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.formats.annotations import read_annotations
from dist_sstal.formats.detections import read_detections
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.manifest import Role
from dist_sstal.store.writer import write_packed
from dist_sstal.tools.stretch_choice import Recording, choose_stretches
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


def test_stretches_fill_the_budget_and_avoid_labels_and_each_other():
    for seed in range(60):
        random, recordings, labeled = np.random.default_rng(seed), [], []
        for duration in random.uniform(5, 600, random.integers(1, 5)):
            labeled.append(
                np.sort(random.uniform(0, duration, 2 * random.integers(3))).reshape(-1, 2)
            )
            actions = np.sort(random.uniform(0, duration, 40)).reshape(-1, 2)
            doubts = np.c_[actions.mean(1), random.integers(3, size=20), random.random(20)]
            recordings.append(Recording(duration, labeled[-1], actions, doubts))
        size, budget = random.uniform(5, 60), random.uniform(1, 400)
        chosen = choose_stretches(recordings, np.ones(3), size, budget)
        for place, own in chosen.items():
            both = np.r_[own, labeled[place]]
            edges = np.r_[0, both[both[:, 0].argsort()].ravel(), recordings[place].duration]
            assert (np.diff(edges) >= 0).all()
        spent = sum(np.diff(own).sum() for own in chosen.values())
        assert spent <= budget + 1e-6
        if sum(np.diff(one.open).sum() for one in recordings) > 3 * (budget + size):
            assert spent >= budget - size / 2


def test_stretches_end_between_actions_and_spread_over_videos_and_classes():
    actions = np.array([[start + 1.0, start + 6] for start in range(0, 196, 7)])

    def doubting(number):
        doubts = np.c_[actions.mean(1), np.full(len(actions), number), np.ones(len(actions))]
        return Recording(200, np.empty((0, 2)), actions, doubts)

    recordings = [doubting(0), doubting(0), doubting(0), doubting(1), doubting(2)]
    chosen = choose_stretches(recordings, np.array([1.0, 3, 500]), size=30, budget=90)
    assert [*chosen] == [0, 3, 1]
    edges = np.concatenate([*chosen.values()]).reshape(-1, 1)
    assert not ((edges > actions[:, 0]) & (edges < actions[:, 1])).any()
    assert all(np.diff(own).min() > 20 for own in chosen.values())


@pytest.mark.parametrize("name", ["next.csv", "next.eaf", "next.txt"])
def test_the_printed_stretches_are_marked_in_the_file(tiny_run, tmp_path, capsys, name):
    capsys.readouterr()
    main(["suggest", str(tiny_run), "--minutes", "3", "--out", str(tmp_path / name)])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    printed = sorted((video, float(start), float(end)) for video, start, end in lines)
    assert 120 < sum(end - start for _, start, end in printed) <= 180
    assert not {row[0] for row in printed} & {*(tiny_run / "labeled.txt").read_text().split()}
    entries = read_annotations(tmp_path / (name if name.endswith("csv") else "next"))
    marked = [(v, *span) for v, entry in entries.items() for span in entry.stretches.tolist()]
    assert sorted(marked) == printed and any(len(entry.actions) for entry in entries.values())


def test_whole_videos_go_to_label_studio_too(tiny_run, tmp_path):
    chosen = dist_sstal.suggest(tiny_run, count=2, out=tmp_path / "next.label-studio.json")
    tasks = json.loads((tmp_path / "next.label-studio.json").read_text())
    regions = [len(task["predictions"][0]["result"]) for task in tasks]
    assert regions == [len(one.proposals) for one in chosen] and sum(regions)
    with pytest.raises(dist_sstal.UserError, match="Give one"):
        dist_sstal.suggest(tiny_run, count=2, minutes=1)
