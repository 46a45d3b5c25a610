"""Feature tables on their way through `pack` into a model, and raw rows that need pooling."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.formats.features import FeatureSource, Layout, read_for
from dist_sstal.store.reader import PackedData
from dist_sstal.timeline import Timeline
from tests.helpers import TINY, instance

LABELS = [instance(video, *span) for video in "abc" for span in ((5, 9, "walk"), (22, 27, "sit"))]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recording(video, rate=10, seconds=30):
    """Smooth, so that it is the same at any rate."""
    time = np.arange(seconds * rate) / rate
    waves = {name: np.sin(time * n + ord(video)) for n, name in enumerate(("ax", "ay", "az"), 1)}
    return pd.DataFrame({"time": time} | waves)


def pack(frames, **flags):
    Path("features").mkdir(exist_ok=True)
    for video, frame in frames.items():
        frame.to_csv(f"features/{video}.csv", index=False)
    return dist_sstal.pack(**{"features": "features", "annotations": LABELS, "out": "data"} | flags)


def assert_holds_the_recordings():
    data = PackedData("data")
    assert data.channel_names == ["ax", "ay", "az"]
    assert (data.index.fps.tolist(), data.index.duration.tolist()) == ([10] * 3, [30] * 3)
    for number, video in enumerate("abc"):
        np.testing.assert_allclose(data.features(number), recording(video).iloc[:, 1:], atol=1e-6)


def model_of(folder="data", **facts):
    manifest = dict(PackedData(folder).manifest) | {"fps": float(PackedData(folder).index.fps[0])}
    model = SimpleNamespace(manifest | facts)
    model.timeline = lambda fps: Timeline(model.stride, model.window, fps or model.fps)
    return model


def test_columns_go_by_name_and_other_rates_are_resampled():
    swapped = recording("b")[["az", "time", "ay", "ax"]].rename(columns={"ax": "AX"})
    summary = pack({"a": recording("a"), "b": swapped, "c": recording("c", 20)})
    assert_holds_the_recordings()
    assert "1 recordings have another rate" in summary and "time (clock)" in summary
    assert "Channels: ax, ay, az." in summary and "Channels: ax, ay, az." in dist_sstal.check(
        "data"
    )
    other = {"d": recording("d").rename(columns={"az": "gz"})}
    with pytest.raises(UserError, match=r"has no numbers under az.*gz"):
        dist_sstal.pack(update=True, unlabeled=other, out="data")


@pytest.mark.parametrize("headings", [["label"], ["what"], ["is walk", "is sit"]])
def test_the_answer_is_no_channel_under_any_heading(headings):
    frames = {video: recording(video) for video in "abc"}
    for frame in frames.values():
        walk, sit = frame.time.between(5, 9, "left") * 1, frame.time.between(22, 27, "left") * 1
        frame[headings] = np.c_[walk, sit] if len(headings) == 2 else np.c_[walk + 2 * sit]
    assert f"{headings[0]} (" in pack(frames)
    assert_holds_the_recordings()
    pack(frames, channels=f"{headings[0]},ay", out="chosen")
    assert PackedData("chosen").channel_names == [headings[0], "ay"]


@pytest.mark.parametrize("form", ["blank between", "named after its class", "in stretches"])
def test_the_answer_is_no_channel_where_it_differs_from_the_annotations(form):
    time = recording("a").time
    codes = time.between(5, 9, "left") + 2 * time.between(22, 27, "left")
    marks = [instance(video, 0, 15, "[labeled]") for video in "abc"]
    column, labels = {
        "blank between": ({"code": codes.mask(codes == 0)}, LABELS),
        "named after its class": ({"Walk": time.between(5.6, 9.5) * 1}, LABELS),
        "in stretches": ({"code": codes}, LABELS + marks),
    }[form]
    frames = {video: recording(video).assign(**column) for video in "abc"}
    assert f"{next(iter(column))} (repeats the labels)" in pack(frames, annotations=labels)
    assert_holds_the_recordings()


def test_a_channel_that_one_of_two_tables_lacks_is_not_dropped():
    with pytest.raises(UserError, match=r"b\.csv has no numbers under az"):
        pack({"a": recording("a"), "b": recording("b").drop(columns="az")}, annotations=LABELS[:4])


def test_labels_that_follow_a_late_clock_are_refused():
    frames = {video: recording(video).assign(time=lambda f: f.time + 4) for video in "abc"}
    by_the_clock = [instance("a", 9, 13, "walk"), instance("a", 28, 33, "sit")]
    with pytest.raises(UserError, match=r"a\.csv lasts 30 s.*subtract 4 s"):
        pack(frames, annotations=by_the_clock)
    assert "3 clocks do not start at 0" in pack(frames)


def test_a_switch_that_is_no_label_stays():
    frames = {v: recording(v).assign(door=lambda f: (f.time % 7 < 3) * 1) for v in "abc"}
    assert "Channels: ax, ay, az, door." in pack(frames)


def test_a_model_reads_tables_as_pack_did():
    pack({video: recording(video) for video in "abc"})
    dist_sstal.train("run", data="data", settings=TINY | {"steps": 2, "method": "supervised"})
    model = dist_sstal.load("run")
    expected = model(recording("a").iloc[:, 1:].to_numpy(), all=True)[:5]
    recording("a", 20)[["ay", "ax", "az", "time"]].assign(label=1).to_csv("other.csv")
    found = model("other.csv", all=True)[:5]
    np.testing.assert_allclose([one[1:] for one in found], [one[1:] for one in expected], atol=0.02)
    Path("in/day2").mkdir(parents=True)
    Path("other.csv").copy("in/day2/b.csv")
    Path("in/manifest.json").write_text("{}")
    for _ in range(2):
        assert [*dist_sstal.predict("in", model="run", out="in/found.csv")] == ["b"]
    recording("a", 1).to_csv("other.csv")
    with pytest.raises(UserError, match="may be a row or a second"):
        model("other.csv")
    recording("a").add_prefix("gyro ").to_csv("other.csv")
    with pytest.raises(UserError, match="no numbers under ax, ay, az"):
        model("other.csv")


def test_a_model_without_names_takes_the_columns_that_it_always_did():
    pack({video: recording(video) for video in "abc"})
    frame = recording("a").rename(columns={"time": "Time (s)"}).assign(label=2)
    frame.to_csv("a.csv")
    for width, columns in ((3, slice(1, 4)), (5, slice(5))):
        values, *_ = read_for(
            model_of(layout=Layout(), channels=width), FeatureSource(Path("a.csv"))
        )
        np.testing.assert_allclose(values, frame.iloc[:, columns], atol=1e-5)


def test_a_square_array_is_read_as_the_packed_ones_were():
    random = np.random.default_rng(0)
    arrays = {video: random.normal(size=(8, rows)) for video, rows in zip("abc", (30, 31, 35))}  # noqa: B905
    dist_sstal.pack(features=arrays, annotations=LABELS, fps=1, out="data")
    square = random.normal(size=(8, 8)).astype("f4")
    assert np.array_equal(read_for(model_of(), square)[0], square.T)


def test_long_actions_are_pooled_in_pack_and_in_prediction():
    raw = np.random.default_rng(0).normal(size=(100_003, 2)).astype("f4")
    labels = {"a": [("walk", 100, 300), ("sit", 700, 900)]}
    summary = dist_sstal.pack(features={"a": raw}, annotations=labels, fps=100, out="data")
    data = PackedData("data")
    stored = data.features(0)
    assert "Every 512 rows are pooled" in summary and stored.shape == (196, 8)
    for row in (0, 77, 195):
        own = raw[512 * row :][:512]
        expected = np.r_[own.mean(0), own.std(0), own.min(0), own.max(0)]
        np.testing.assert_allclose(stored[row], expected, atol=1e-5)
    values, timeline, duration = read_for(model_of(), raw)
    assert np.array_equal(values, stored) and duration == data.index.duration[0] == 1000.03
    assert timeline == data.timeline(0) and timeline.to_seconds(np.array(1)) == 7.68
    dist_sstal.pack(update=True, unlabeled={"b": raw}, fps=100, stride=1, out="data")
    assert np.array_equal(PackedData("data").features(1), stored)


@pytest.mark.parametrize(("scale", "level", "size"), [(1, 0, 2), (1e-9, 0, 4), (0.1, 1013, 4)])
def test_float16_is_used_only_where_it_does_no_harm(scale, level, size):
    values = np.random.default_rng(0).normal(size=(300, 3)) * [1, 1, scale] + [0, 0, level]
    features = dict.fromkeys("abc", values)
    dist_sstal.pack(features=features, annotations=LABELS, fps=10, float16=True, out="data")
    assert PackedData("data").index.itemsize.tolist() == [size] * 3


def test_arrays_tensors_lists_and_frames_in_memory():
    values = {video: recording(video).iloc[:, 1:].to_numpy() for video in "bc"}
    timed = recording("a").pipe(lambda f: f.set_index(pd.to_datetime(f.pop("time"), unit="s")))
    given = {
        "a": timed,
        "b": torch.tensor(values["b"], requires_grad=True),
        "c": values["c"].tolist(),
    }
    dist_sstal.pack(features=given, annotations=LABELS, fps=10, out="data")
    assert_holds_the_recordings()
    with pytest.raises(UserError, match="The array of c cannot be read"):
        dist_sstal.pack(features=given | {"c": [[1], [1, 2]]}, annotations=LABELS, fps=10, out="d")


def test_sub_folders_are_searched_and_other_files_passed_over():
    for name in ("m3/day1/cam", "m3/day2/cam", "m4/a"):
        Path("in", name).parent.mkdir(parents=True)
        recording(name[-1]).to_csv(f"in/{name}.csv")
    Path("in/manifest.json").write_text('{"version": 3}')
    Path("in/found.csv").write_text("video,start,end,label,score\na,1,2,walk,0.5\n")
    Path("in/m4/labels.csv").write_text("file,from,to,class\nday1/cam.mp4,5,9,walk\n")
    for _ in range(2):
        dist_sstal.pack(
            features="in", unlabeled="in", annotations="in/m4/labels.csv", out="in/data"
        )
    assert PackedData("in/data").ids == ["day1/cam.mp4", "a", "m3/day2/cam"]


def test_a_clock_that_could_have_two_units_takes_that_of_the_others():
    def since_start_up(video, days):
        return recording(video).assign(time=lambda f: (f.time + 86400 * days) * 1e9)

    with pytest.raises(UserError, match=r"steps by 1e\+08, in no clear unit"):
        pack({video: since_start_up(video, 15) for video in "abc"})
    pack({"c": since_start_up("c", 2)})
    assert_holds_the_recordings()
