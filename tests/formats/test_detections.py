import csv

import pytest

from dist_sstal.errors import UserError
from dist_sstal.formats.detections import check_detections_path, read_detections, write_detections
from dist_sstal.formats.instances import from_rows

NAMES = ["=SUM(A1)", "'=quoted", "'tis", "-x", "@y", "<b>", "../x", 'a,"b";c', "é 1.2", "007"]


@pytest.mark.parametrize("name", ["out.json", "out.CSV"])
def test_written_detections_read_back_exactly(tmp_path, name):
    actions = from_rows([(label, 0.333, 1.234) for label in NAMES], [-1e-6, 1e30] * 5)
    write_detections(tmp_path / name, dict.fromkeys(NAMES, actions))
    read = read_detections(tmp_path / name)
    assert list(read) == NAMES
    for own in read.values():
        assert own.labels == NAMES
        assert (own.segments == actions.segments).all() and (own.scores == actions.scores).all()


def test_names_are_not_formulas(tmp_path):
    write_detections(tmp_path / "a.csv", {"-v": from_rows([("=SUM(A1)", 0, 1)], [-1])})
    _, row = csv.reader((tmp_path / "a.csv").read_text().splitlines())
    assert row == ["'-v", "0.0", "1.0", "'=SUM(A1)", "-1.0"]


def test_people_get_milliseconds_and_no_empty_span(tmp_path):
    found = {"v": from_rows([("a", 2.528254278757287, 2.5283)], [0.123456789])}
    write_detections(tmp_path / "a.csv", found)
    write_detections(tmp_path / "a.vtt", found)
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "v,2.528,2.529,a,0.123457"
    assert "00:00:02.528 --> 00:00:02.529" in (tmp_path / "a.vtt").read_text()


def test_webvtt(tmp_path):
    actions = from_rows([("<b> -->\n\n&", 59.9996, 3661.5), ("a", -1, 2)], [0.9, 0.25])
    write_detections(tmp_path / "a.vtt", {"v": actions})
    assert (tmp_path / "a.vtt").read_text().split("\n\n")[1:] == [
        "00:00:00.000 --> 00:00:02.000\na (0.25)",
        "00:01:00.000 --> 01:01:01.500\n&lt;b&gt; --&gt; &amp; (0.90)\n",
    ]


@pytest.mark.parametrize(
    ("name", "theirs"),
    [("a.json", '{"database": {}}'), ("a.csv", "video,start,end,label\n"), ("a.vtt", "WEBVTT\n")],
)
def test_only_detections_may_be_replaced(tmp_path, name, theirs):
    path = tmp_path / name
    check_detections_path(path, 1)
    write_detections(path, {"v": from_rows([], [])})
    check_detections_path(path, 1)
    path.write_text(theirs)
    with pytest.raises(UserError, match="was edited"):
        check_detections_path(path, 1)
    with pytest.raises(UserError, match="did not write it"):
        check_detections_path(path.rename(path.with_stem("theirs")), 1)


@pytest.mark.parametrize(("name", "message"), [("a.txt", "must end in"), ("a.vtt", "one video")])
def test_unfit_endings(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        check_detections_path(tmp_path / name, 2)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"database": {}}', "holds no detections"),
        ("a.json", '{"results": {"v": [{"label": "a", "segment": [0, 1]}]}}', "video v.*score"),
        ("a.csv", "video,start,end,label\nv,0,1,a", "no column for score"),
        ("a.csv", "video,start,end,label,score\nv,0,1,a,inf", "line 2: score"),
    ],
)
def test_bad_detections(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        read_detections(tmp_path / name)
