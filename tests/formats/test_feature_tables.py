"""Feature tables as people save them give the clean result, or a refusal that names the cause."""

import contextlib
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dist_sstal.errors import UserError
from dist_sstal.formats.features import FeatureSource, InMemory, Layout, find_features
from dist_sstal.formats.features.reading import rows_of

ROWS = 30
VALUES = np.random.default_rng(0).normal(size=(ROWS, 3)).round(2)
SECONDS = np.arange(ROWS) / 10


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "a.csv"

    def read(text, expected=None, wanted=None):
        """The channels' names, their rows, the rate and the remarks."""
        path.write_bytes(text.encode())
        table = FeatureSource(path).load()
        values, rate, remarks = rows_of(table, path, Layout(), table.shape[1], expected, wanted)
        return table.channels, values, rate, +remarks

    return read


def table(before=None, after=None, values=VALUES):
    """The three channels between further columns, which are given by heading."""
    columns = (before or {}) | dict(zip(("ax", "ay", "az"), values.T, strict=True)) | (after or {})
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def assert_clean(result, rate=10, values=VALUES):
    assert (result[0], result[2]) == (["ax", "ay", "az"], rate)
    np.testing.assert_allclose(result[1], values, atol=1e-5)


def stamps(pattern, start="2025-03-04 23:59:58.5"):
    return pd.date_range(start, periods=ROWS, freq="100ms").strftime(pattern)


CLOCKS = {
    **dict.fromkeys(
        ("Time (s)", "time_s", "t", "seconds_elapsed", "Unnamed: 0", "# time"), SECONDS
    ),
    **dict.fromkeys(("Zeit", ""), SECONDS),
    "timestamp_ms": np.arange(ROWS) * 100 + 7_000_000,
    "timeMicros": np.arange(ROWS) * 100_000,
    "Time [min]": SECONDS / 60,
    "timestamp": np.arange(ROWS) * 10**8 + 5 * 10**12,
    "unix ms": np.arange(ROWS) * 100 + 1_741_000_000_000,
    "when": np.arange(ROWS) * 10**8 + 1_741_000_000 * 10**9,
    "iso": stamps("%Y-%m-%dT%H:%M:%S.%f+01:00"),
    "day first": stamps("%d.%m.%Y %H:%M:%S.%f"),
    "month first": stamps("%m/%d/%Y %I:%M:%S.%f %p"),
    "month name": stamps("%d %b %Y %H:%M:%S.%f"),
    "date": SECONDS / 86400 + 45_720.5,
    "of day": stamps("%H:%M:%S.%f"),
    "duration": pd.to_timedelta(SECONDS, unit="s").astype(str),
    "stopwatch": stamps("%M:%S.%f", "2025-03-04 00:00:58.5"),
}


@pytest.mark.parametrize("heading", CLOCKS)
def test_a_clock_gives_the_rate_and_is_no_channel(read, heading):
    assert_clean(read(table({heading: CLOCKS[heading]})))


def test_clocks_that_are_coarse_rounded_or_without_a_unit(read):
    assert_clean(read(table({"time": np.floor(np.arange(ROWS) / 4 + 0.5) + 1.7e9})), rate=4)
    assert_clean(read(table({"time": (np.arange(ROWS) / 30).round(4)})), rate=30)
    assert_clean(read(table({"frame": 4 * np.arange(ROWS)})), rate=None)
    unitless = table({"time": 50 * np.arange(ROWS)})
    assert_clean(read(unitless, expected=20), rate=20)
    for expected in (None, 10):
        with pytest.raises(UserError, match=r"clock time steps by 50.*'time \(ms\)'"):
            read(unitless, expected)


def test_labels_and_text_are_no_channels_but_measurements_stay(read):
    marks = (np.arange(ROWS) > 12) * 1
    extra = {"label": marks * 1.0, "Activity ID": marks, "note": ["ok", ""] * 15, "on": marks > 0}
    assert_clean(read(table({"time": SECONDS}, extra)))
    measured = dict.fromkeys(("y", "t", "min", "activity", "reaction time"), VALUES[:, 0])
    assert read(table(after=measured))[0][3:] == [*measured]


SAVED = {
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: "# " + text.replace(",", "  "),
    "padded": lambda text: text.replace(",", " , "),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "titled": lambda text: "Session 4,,,\nRate,10\n\n" + text,
    "units": lambda text: text.replace("\n", "\ns,g,g,g\n", 1),
    "no units": lambda text: text.replace("\n", "\n,-,-,-\n", 1),
    "blank lines": lambda text: text.replace("\n", "\n\n"),
    "empty rows": lambda text: text.replace("\n1.0,", "\n,,,\n1.0,") + ",,,\n,,,\n",
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "quoted commas": lambda text: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', text),
    "row names": lambda text: "".join(
        f'"{n}",{line}' if n else line for n, line in enumerate(text.splitlines(True))
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_ways_of_saving_a_table(read, form):
    assert_clean(read(SAVED[form](table({"time": SECONDS}))))


@pytest.mark.parametrize(
    ("text", "expected", "filled"),
    [
        ("a,b\n1,5\n#N/A,7\n2,0\n", [[1, 5], [1.5, 7], [2, 0]], 1),
        ("#N/A,5.5\n2.5,7\n1,0\n", [[2.5, 5.5], [2.5, 7], [1, 0]], 1),
        ("a,b\n,\n1,5\n,\n3,\n0,1\n", [[1, 5], [1, 5], [2, 11 / 3], [3, 7 / 3], [0, 1]], 5),
        ("a\n4\n\n\n1\n", [[4], [3], [2], [1]], 2),
        ("a\n0,5\n-1,25\n2\n", [[0.5], [-1.25], [2]], 0),
        ("0,5\n1,05\n", [[0.5], [1.05]], 0),
        ("a,b\n0,5\n1,2\n", [[0, 5], [1, 2]], 0),
        ("0,1\n3,-2\n", [[0, 1], [3, -2]], 0),
        ("0,1,2\n0.5,1.5,2.5\n", [[0.5, 1.5, 2.5]], 0),
        ('"a","b"\n"x",1.5,2\n"y",0,1\n', [[1.5, 2], [0, 1]], 0),
    ],
)
def test_no_row_or_cell_vanishes(read, text, expected, filled):
    _, values, _, remarks = read(text)
    np.testing.assert_allclose(values, expected, atol=1e-6)
    assert remarks["filled"] == filled


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows of numbers"),
        ("0,5\n1,2\n", "0,5 may be one number or two"),
        ("0,1\n0.5,2.5\n", "may be headings or values"),
        ("a,b\n1.5,2\n2.5,ERR\n3.5,4\n4.5,2\n", "row 2: b is 'ERR'"),
        ("a;b\n987;2\n1,234;3\n", "row 2: a is '1,234'"),
        ("a;b\n1\xa0234;2\n2\xa0345;3\n", "row 1: a is"),
        ("a,b,c\n1,2,3\n1,2\n1,2,3\n1,2,3\n", "line 3 has 2 cells"),
        ("a,b\n1,2\n1,2,3\n1,2\n1,2\n1,2\n", "line 3 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,1,5\n", "2 headings above rows of 4 cells"),
        ("a,b\n1,0\n2,inf\n", "row 2: a value is infinite"),
        (
            "time,sensor,a\n" + "".join(f"{n // 2},{'ag'[n % 2]},1\n" for n in range(8)),
            "each sensor",
        ),
        ("frame,id,a\n" + "".join(f"{n // 2},{n % 2},1\n" for n in range(8)), "each id"),
        ("time,label\n0.1,1\n0.2,1\n", r"no channel, only time \(clock\), label \(label\)"),
        ("time,a\n0.1,1\n0.3,2\n0.2,0\n", "time runs backwards in row 3"),
        ("time,a\n0,1\n0.1,2\n0.2,0\n0.3,0\n86400,1\n", "longest jump is in row 5"),
    ],
)
def test_what_is_refused(read, text, message):
    with pytest.raises(UserError, match=f"a.csv.*{message}"):
        read(text)


def test_times_stay_true_after_a_gap_and_at_another_rate(read):
    seconds = np.r_[SECONDS[:10], SECONDS[10:] + 10]
    _, values, rate, remarks = read(table({"time": seconds}))
    assert (len(values), rate, remarks) == (130, 10, Counter(gaps=100))
    np.testing.assert_allclose(values[np.r_[:10, 110:130]], VALUES, atol=1e-5)
    halved = read(table({"time": SECONDS / 2}), 10, 10)
    assert_clean(halved, values=VALUES[::2])
    assert halved[3] == Counter(resampled=1)


def test_a_clock_under_an_unknown_heading_after_the_channels_shows_gaps(read):
    _, values, rate, remarks = read(table(after={"Zeit": SECONDS + 10 * (SECONDS >= 1)}))
    assert (values.shape, rate, remarks) == ((130, 3), None, Counter(gaps=100))
    distance = np.cumsum(1 + VALUES[:, 0] / 10 + 3 * (SECONDS == 1))
    assert_clean(read(table(after={"distance": distance})), rate=None)


def test_deeplabcut_with_two_animals_and_a_lost_part(read, tmp_path):
    levels = [["DLC_net"], ["m1", "m2"], ["nose"], ["x", "y", "likelihood"]]
    heads = pd.MultiIndex.from_product(
        levels, names=["scorer", "individuals", "bodyparts", "coords"]
    )
    frame = pd.DataFrame(np.arange(60.0).reshape(10, 6), columns=heads)
    whole = frame.to_numpy(copy=True)
    frame.iloc[4:6, 3:] = np.nan
    names, values, rate, remarks = read(frame.to_csv())
    assert (names[:2], names[-1]) == (["m1 nose x", "m1 nose y"], "m2 nose likelihood")
    assert (values.tolist(), rate, remarks) == (whole.tolist(), None, Counter(filled=6))
    assert InMemory(frame).load().channels == names
    for ending in ("csv", "h5"):
        (tmp_path / f"day 1DLC_resnet50_miceMay3shuffle1_5000.{ending}").touch()
    (tmp_path / "labels.v001.003_day 2.analysis.csv").touch()
    assert [*find_features(tmp_path)] == ["day 1", "day 2"]


def test_sleap_counts_from_frame_0_and_gives_each_track_its_channels(read):
    heading = "track,frame_idx,instance.score,head.x\n"
    rows = "m,2,1,10\nf,2,1,50\nm,3,1,\nm,5,1,40\nf,5,1,20\n"
    names, values, _, _ = read(heading + rows)
    assert names == ["f instance.score", "f head.x", "m instance.score", "m head.x"]
    assert values[:, [1, 3]].T.tolist() == [[50, 50, 50, 40, 30, 20], [10, 10, 10, 20, 30, 40]]
    assert read(heading + ",0,1,3\n,1,1,4\n")[0] == ["instance.score", "head.x"]
    with pytest.raises(UserError, match="one track for each animal"):
        read(heading + ",0,1,3\n,0,1,4\n")


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.integers(0, 2**32),
    st.integers(8, 150),
    st.integers(1, 5),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ",")]),
    st.sampled_from(["", "NaN", "#N/A"]),
    st.sampled_from([None, 0.5, 25, 100]),
)
def test_what_pandas_saves_comes_back(read, seed, rows, width, marks, missing, rate):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, width))).add_prefix("c")
    frame.iloc[1:-1] = frame.iloc[1:-1].mask(random.random((rows - 2, width)) < 0.2)
    clocked = frame.assign(time_s=np.arange(rows) / rate) if rate else frame
    text = clocked.to_csv(sep=marks[0], decimal=marks[1], na_rep=missing, index=bool(seed % 2))
    names, values, found, remarks = read(text)
    assert (names, found, remarks["filled"]) == ([*frame], rate, frame.isna().sum().sum())
    np.testing.assert_allclose(values, frame.interpolate(), atol=1e-5)


PIECES = [*',;\t\n" #-.:e', "\n", "0", "1", "2.5", "1e999", "9" * 30, "NaN", "time", "label", "é"]
PIECES += ["10:00:00", "2025-03-04 10:00:01", "31.02.2025 99:99", "coords", "track,frame_idx"]
SEEDS = [
    table({"time": SECONDS[:9]}, values=VALUES[:9]),
    table({"when": CLOCKS["day first"][:4]}, values=VALUES[:4]),
    table({"when": CLOCKS["iso"][:4]}, values=VALUES[:4]),
    "scorer,a,a\nbodyparts,n,n\ncoords,x,y\n0,1,2\n1,,4\n2,5,6\n",
    "track,frame_idx,x\nm,0,1\nf,0,2\nm,2,3\n",
    "",
]


@pytest.mark.parametrize("trials", [400, pytest.param(10_000, marks=pytest.mark.long)])
@pytest.mark.filterwarnings("error")
def test_damaged_text_is_read_or_refused(read, trials):
    random, accepted = np.random.default_rng(trials), 0
    for _ in range(trials):
        text = str(random.choice(SEEDS))
        for _ in range(random.integers(1, 8)):
            at, cut = random.integers(len(text) + 1), random.choice([0, 0, 1, 3, 40])
            text = text[:at] + random.choice(PIECES) + text[at + cut :]
        with contextlib.suppress(UserError):
            assert np.isfinite(read(text)[1]).all()
            accepted += 1
    assert trials / 20 < accepted < trials


def test_channels_that_all_rise_steadily_are_not_all_clocks(read):
    ramps = np.arange(3.0 * ROWS).reshape(ROWS, 3)
    assert_clean(read(table(values=ramps)), None, ramps)
    assert_clean(read(table({"t": SECONDS}, values=ramps)), 10, ramps)
