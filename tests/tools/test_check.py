import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

from dist_sstal import check, pack
from dist_sstal.config import Config
from dist_sstal.errors import UserError
from dist_sstal.segments import Actions
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.store.writer import Video, write_packed
from dist_sstal.tools.check import has_positive

USUAL = [("run", 20 * n + 10, 20 * n + 18) for n in range(5)]


def video(name, role, actions=()):
    features = np.random.default_rng(ord(name)).normal(size=(3600, 2)).astype("f4")
    segments = np.array([row[1:] for row in actions], float).reshape(-1, 2)
    return Video(name, role, features, 1, 3600, Actions(segments, [row[0] for row in actions]))


@pytest.fixture
def checked(tmp_path):
    """The report on sound data with further actions and videos. Row `i` sits at `i + 0.5` s."""

    def checked(actions=(), videos=(), **settings):
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        usual = [video("a", Role.LABELED, [*USUAL, *actions]), video("u", Role.UNLABELED)]
        usual.append(video("t", Role.EVALUATION, [("run", 1, 3), ("run", 1, 3), ("run", 9, 30)]))
        write_packed(tmp_path / "data", [*usual, *videos], stride=1, window=1)
        return re.sub(" +", " ", check(tmp_path / "data", **settings))

    return checked


def test_sound_data_is_described_without_warnings(checked):
    text = checked()
    assert "unlabelled 1 videos 1.00 hours 0 instances" in text
    assert "1 of 2 training videos keep their labels (50.0%)" in text
    assert "\nrun 5 2 2.00 8.00 21.00\n" in text
    assert "All 3 shards are sound" in text and text.endswith("No warnings.")


@pytest.mark.parametrize(
    ("actions", "settings", "warning"),
    [
        ([("run", 200, 204)], {"model.resize": 256}, "2 of 6 labelled actions fall between"),
        (
            [("run", 201, 203)],
            {"loss.center_radius": 0.4, "model.backbone": "cnn"},
            "get no positive point: shorter",
        ),
        ([("run", 1000, 1400)], {"model.levels": 2}, "1 of 6 labelled actions are too long"),
        ([("run", 1000, 1600)], {"batch.row_length": 512}, "1 of 6 labelled actions never fit"),
        ([], {"batch.instances": 2}, "A row can hold 5 actions"),
        ([], {"decode.detections": 1}, "more actions than the model may report"),
    ],
)
def test_the_setting_that_a_warning_names_mends_it(checked, actions, settings, warning):
    [line] = [line for line in checked(actions, **settings).splitlines() if warning in line]
    key, value = re.search(r"--([\w.]+) (\d+(?:\.\d+)?)", line).groups()
    assert warning not in checked(actions, **settings | {key: value})


def test_other_traps(checked):
    copy = replace(video("u", Role.EVALUATION, [("fly", 1, 9)]), id="copy")
    text = checked([("blink", 200.6, 200.9)], [copy])
    assert "1 of 6 labelled actions fall between two rows" in text and "at stride 0.25" in text
    assert "No labelled video shows fly," in text
    assert "Fewer than 5 labelled instances show blink." in text
    assert "No evaluation video shows blink," in text
    assert "evaluation videos copy have the very features" in text
    loud = video("b", Role.LABELED)
    loud = replace(loud, features=1e4 * loud.features)
    assert "--model.standardize true" in checked([], [loud], **{"model.standardize": "false"})


def by_loops(segments, classes, rows, levels, radius):
    taught = set()
    for level in range(levels):
        stride = 2**level
        low, high = 2 * stride if level else 0, 4 * stride if level < levels - 1 else np.inf
        for t in range(0, rows, stride):
            fit = [
                (b - a, n)
                for n, (a, b) in enumerate(segments)
                if a < t < b
                and abs(t - (a + b) / 2) < radius * stride
                and low <= max(t - a, b - t) <= high
            ]
            taught |= {n for size, n in fit if size == min(fit)[0]}
    return [n in taught for n in range(len(classes))]


def test_positives_agree_with_plain_loops():
    random = np.random.default_rng(0)
    starts = random.uniform(0, 100, 150)
    segments = np.stack([starts, starts + random.permutation(np.geomspace(0.2, 90, 150))], 1)
    segments[:10] = segments[10:20]  # two classes on one span
    classes = np.arange(150) % 3
    expected = by_loops(segments.tolist(), classes, 197, 4, 1.5)
    found = has_positive(
        segments,
        197,
        Config.of({"model.levels": 4, "model.finest_level": 0, "loss.center_radius": 1.5}),
    )
    assert found.tolist() == expected and 30 < sum(expected) < 120


def test_positives_cost_nothing_for_rows_without_actions():
    config = Config.of({"model.levels": 4, "model.finest_level": 0, "loss.center_radius": 1.5})
    assert has_positive(np.array([[10.0, 30], [1e14, 1e14 + 8]]), 10**15, config).all()


def test_every_damaged_shard_is_named(tiny_data, tmp_path):
    data = PackedData(shutil.copytree(tiny_data, tmp_path / "data"))
    last = data.in_shard(2)[-1]
    for shard, position in [(0, 3), (2, data.index.offset[last] + 77)]:
        path = data.folder / f"shard-00000{shard}.tar"
        content = bytearray(path.read_bytes())
        content[position] ^= 1
        path.write_bytes(content)
    with pytest.raises(UserError, match=rf"000\.tar \([^)]*\), shard-000002\.tar \(video v{last} "):
        check(str(data.folder))


def test_actions_too_long_for_any_pyramid_get_advice_that_can_be_followed(tmp_path):
    rows = {"a": np.random.default_rng(0).normal(size=(200_000, 2))}
    given = {"features": rows, "annotations": {"a": [("run", 1000, 1900)]}, "fps": 100}
    pack(**given, pool=1, out=tmp_path / "raw")
    text = check(tmp_path / "raw")
    assert "model.levels 15" not in text
    [pool] = {*re.findall(r"Pack again with --pool (\d+)", text)}
    pack(**given, pool=pool, out=tmp_path / "pooled")
    assert not re.search("too long|never fit", check(tmp_path / "pooled"))
