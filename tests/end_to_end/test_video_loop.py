"""From video files to the actions in an unseen one, through the command line."""

import numpy as np
import pytest

import dist_sstal
from dist_sstal.cli import main
from dist_sstal.formats.detections import read_detections
from tests.helpers import flags
from tests.video.videos import COLOURS, save_backbone, write_video

TWO_ROWS = 0.5  # seconds
FIRST, SECOND = list(COLOURS)[:2]
UNSEEN = [(SECOND, 1.5, 4.0), (FIRST, 6.0, 7.5), (SECOND, 9.25, 11.0)]


def run(command, *words, **settings):
    main([command, *map(str, words), *flags(settings)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("loop"), np.random.default_rng(0)
    (folder / "videos").mkdir()
    table = ["video,start,end,label"]
    for number in range(6):
        starts = 5 * np.arange(4) + random.uniform(0.5, 1.5, 4)
        events = [
            ((FIRST, SECOND)[random.integers(2)], t, t + random.uniform(1, 3)) for t in starts
        ]
        write_video(folder / "videos" / f"v{number}.mp4", events, seconds=20, fps=12)
        table += [f"v{number}.mp4,{a},{b},{label}" for label, a, b in events if number < 4]
    (folder / "labels.csv").write_text("\n".join(table))
    save_backbone(folder / "backbone")
    features, data = folder / "features", folder / "data"
    run("extract", folder / "videos", out=features, backbone=folder / "backbone")
    run("pack", features=features, unlabeled=features, annotations=folder / "labels.csv", out=data)
    small = {"steps": 200, "model.width": 32, "batch.minimum": 2, "batch.row_length": 128}
    run("train", data=data, out=folder / "run", **small)
    return folder


@pytest.mark.parametrize("fps", [12, 29.97])
def test_events_come_back_within_two_rows(folder, tmp_path, fps):
    video = write_video(tmp_path / "new.mp4", UNSEEN, seconds=13, fps=fps)
    run("predict", video, model=folder / "run", out=tmp_path / "new.csv")
    found = read_detections(tmp_path / "new.csv")["new"]
    assert found.labels == [label for label, *_ in UNSEEN]
    assert found.segments == pytest.approx(np.array([times for _, *times in UNSEEN]), abs=TWO_ROWS)
    assert [action.label for action in dist_sstal.load(folder / "run")(video)] == found.labels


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
