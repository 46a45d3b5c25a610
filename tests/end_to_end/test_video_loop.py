"""From video files to the actions in an unseen one, through the command line."""

import csv
import json
from pathlib import Path

import numpy as np
import pympi
import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.formats.detections import read_detections
from tests.helpers import flags
from tests.video.videos import COLOURS, save_backbone, write_video

TWO_ROWS = 0.5  # seconds
FIRST, SECOND = list(COLOURS)[:2]
SMALL = {"model.width": 32, "batch.minimum": 2, "batch.row_length": 128}
UNSEEN = [(SECOND, 1.5, 4.0), (FIRST, 6.0, 7.5), (SECOND, 9.25, 11.0)]


def run(command, *words, **settings):
    main([command, *map(str, words), *flags(settings)])


def random_events(random, count):
    starts = 5 * np.arange(count) + random.uniform(0.5, 1.5, count)
    return [((FIRST, SECOND)[random.integers(2)], t, t + random.uniform(1, 3)) for t in starts]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("loop"), np.random.default_rng(0)
    (folder / "videos").mkdir()
    table = ["video,start,end,label"]
    for number in range(6):
        events = random_events(random, 4)
        write_video(folder / "videos" / f"v{number}.mp4", events, seconds=20, fps=12)
        table += [f"v{number}.mp4,{a},{b},{label}" for label, a, b in events if number < 4]
    (folder / "labels.csv").write_text("\n".join(table))
    save_backbone(folder / "backbone")
    features, data = folder / "features", folder / "data"
    run("extract", folder / "videos", out=features, backbone=folder / "backbone")
    run("pack", features=features, unlabeled=features, annotations=folder / "labels.csv", out=data)
    run("train", data=data, out=folder / "run", steps=200, **SMALL)
    return folder


@pytest.mark.parametrize("fps", [12, 29.97])
def test_events_come_back_within_two_rows(folder, tmp_path, fps):
    video = write_video(tmp_path / "new.mp4", UNSEEN, seconds=13, fps=fps)
    run("predict", video, model=folder / "run", out=tmp_path / "new.csv")
    found = read_detections(tmp_path / "new.csv")["new"]
    assert found.labels == [label for label, *_ in UNSEEN]
    assert found.segments == pytest.approx(np.array([times for _, *times in UNSEEN]), abs=TWO_ROWS)
    assert [action.label for action in dist_sstal.load(folder / "run")(video)] == found.labels


def test_a_cut_video_costs_only_itself(folder, tmp_path, refusal):
    whole = write_video(tmp_path / "new.mp4", UNSEEN, seconds=13).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    words = (tmp_path, "--model", folder / "run", "--out", tmp_path / "found.csv")
    assert "cut.mp4" in refusal(run, "predict", *words)
    assert [*read_detections(tmp_path / "found.csv")] == ["new"]


def test_features_from_another_extractor_are_refused(folder, tmp_path, refusal):
    save_backbone(tmp_path / "other", seed=1)
    run("extract", folder / "videos/v0.mp4", out=tmp_path / "f", backbone=tmp_path / "other")
    for source in (tmp_path / "f", tmp_path / "f/v0.npy"):
        assert "was extracted by" in refusal(run, "predict", source, "--model", folder / "run")


def test_features_like_a_runs_are_accepted(folder, tmp_path):
    video = write_video(tmp_path / "new.mp4", UNSEEN, seconds=13)
    run("extract", video, out=tmp_path / "f", like=folder / "run")
    run("predict", tmp_path / "f", model=folder / "run", out=tmp_path / "new.csv")
    assert read_detections(tmp_path / "new.csv")["new"].labels == [label for label, *_ in UNSEEN]


def correct_in_elan(path, events):
    """Replace the proposals by the true actions that reach into the marked stretches."""
    document = pympi.Elan.Eaf(path)
    assert Path(document.media_descriptors[0]["MEDIA_URL"].removeprefix("file://")).is_file()
    marks = document.get_annotation_data_for_tier("[labeled]")
    for tier in {*document.get_tier_names()} - {"[labeled]"}:
        document.remove_all_annotations_from_tier(tier)
    for label, start, end in events:
        if any(a < 1000 * end and 1000 * start < b for a, b, _ in marks):
            document.add_annotation(label, round(1000 * start), round(1000 * end), label)
    document.to_file(path)


@pytest.mark.long
def test_the_labelling_loop_of_the_docs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    events = {f"mouse{m}/day{d}": random_events(random, 12) for m in (1, 2, 3) for d in (1, 2)}
    labels, groups = ["video,start,end,label"], ["video,group"]
    for video, own in events.items():
        (path := Path(f"videos/{video}.mp4")).parent.mkdir(parents=True, exist_ok=True)
        write_video(path, own, seconds=60, fps=4)
        groups.append(f"{video}.mp4,{path.parent.name}")
        if video.endswith("day1"):
            labels += [
                f"{video}.mp4,{a},{b},{name}" for name, a, b in [("[labeled]", 0, 20), *own[:4]]
            ]
    Path("labels.csv").write_text("\n".join(labels))
    Path("groups.csv").write_text("\n".join(groups))

    def suggested(model, **more):
        capsys.readouterr()
        run("suggest", model, **more)
        lines = map(str.split, capsys.readouterr().out.splitlines())
        return [
            (video.removesuffix(".mp4"), float(start), float(end)) for video, start, end in lines
        ]

    run("extract", "videos/", out="features", backbone=save_backbone(tmp_path / "backbone"))
    run("pack", features="features", annotations="labels.csv", unlabeled="features", out="data")
    run("train", data="data", out="runs/first", steps=60, **SMALL)
    first = suggested("runs/first", minutes=2, out="round1.eaf", media="videos/")
    for video in {video for video, *_ in first}:
        correct_in_elan(next(Path("round1").glob(f"{video}*.eaf")), events[video])
    run("pack", "--update", annotations="round1/", out="data")
    run("train", data="data", init="runs/first", out="runs/second", steps=100, **SMALL)

    done = first + [(video, 0, 20) for video in events if video.endswith("day1")]
    for video, start, end in suggested("runs/second", minutes=1):
        assert not any(video == other and a < end and start < b for other, a, b in done)

    run("crossval", data="data", groups="groups.csv", out="runs/folds", steps=4, **SMALL)
    run("report", "runs/folds", media="videos/")
    result = json.loads(Path("runs/folds/result.json").read_text())
    assert [len({video.split("/")[0] for video in fold}) for fold in result["folds"]] == [1] * 3
    assert result["npl"]["instances"] == sum(
        any(video == other and a < end and start < b for other, a, b in done)
        for video, own in events.items()
        for _, start, end in own
    )

    run("predict", "features/", model="runs/second", out="found.csv", totals="totals.csv")
    totals = list(csv.DictReader(Path("totals.csv").read_text("utf-8-sig").splitlines()))
    assert len(totals) == 2 * len(events)
    for row in totals:
        true = [end - start for name, start, end in events[row["video"]] if name == row["label"]]
        assert int(row["count"]) == pytest.approx(len(true), abs=1)
        assert float(row["seconds"]) == pytest.approx(sum(true), abs=3)
