from pathlib import Path

import pytest

from dist_sstal.errors import UserError
from dist_sstal.formats.id_lists import ids_of, match_ids, named_in, spellings


def test_ids_pair_one_to_one():
    wanted = ["a", "v_a", "b", "c.MP4", "d.1", "e", "e.avi", "v_v_f", "é"]
    known = ["a", "v_b", "c", "d.2", "v_e", "v_f", "e\u0301"]
    pairs = {"a": "a", "b": "v_b", "c.MP4": "c", "v_v_f": "v_f", "é": "e\u0301"}
    assert match_ids(wanted, known) == pairs


def test_an_id_is_the_stem_or_where_stems_collide_the_path():
    files = [Path("in", name) for name in ("m3/day1/cam.mp4", "m3/day2/cam.mp4", "m3/a.1.mp4")]
    assert [*ids_of(files, Path("in"))] == ["a.1", "m3/day1/cam", "m3/day2/cam"]
    assert ids_of(files) == {"a.1": files[2], "day1/cam": files[0], "day2/cam": files[1]}
    assert [*ids_of([files[0], files[0].absolute()])] == ["cam"]
    with pytest.raises(UserError, match="both video a"):
        ids_of([Path("a.npy"), Path("a.csv")])


def test_paths_match_where_one_ends_the_other():
    wanted = ["D:\\study\\a.WAV", "/x/day1/cam.mp4", "day3/cam", "cam", "b.eaf", "./x/c", "d"]
    known = ["a", "day1/cam", "day2/cam", "day4/cam", "b", "x/c", "c", "p/d"]
    assert match_ids(wanted, known) == {
        "D:\\study\\a.WAV": "a",
        "b.eaf": "b",
        "./x/c": "x/c",
        "d": "p/d",
    }  # `cam` may be day1's too
    assert match_ids(wanted[1:3], known) == {"/x/day1/cam.mp4": "day1/cam"}


def test_a_video_that_may_be_named_counts_as_named():
    pool = ["day1/cam", "day2/cam", "cam", "a", "a.mp4", "b"]
    assert named_in(pool, ["day1/cam.mp4", "a"]) == {"day1/cam", "a", "a.mp4"}
    assert named_in(pool[:2], ["cam"]) == {"day1/cam", "day2/cam"}


def test_an_id_with_and_without_its_ending_is_one_video():
    found = spellings(["r00", "r00.mp4", "a.mp4", "a.avi", "x/r00"])
    assert [*found.values()] == [["r00", "r00.mp4"], ["a.mp4"], ["a.avi"], ["x/r00"]]
