from dist_sstal.formats.instances import from_rows
from dist_sstal.formats.totals import write_totals


def test_a_row_for_each_video_and_class(tmp_path):
    rows = [("groom", 10, 14), ("groom", 1 / 3, 2), ("groom", 13, 15), ("=rear", 0, 1)]
    found = {"a": from_rows(rows), "empty": from_rows([])}
    write_totals(tmp_path / "totals.csv", found, ["groom", "=rear"])
    assert (tmp_path / "totals.csv").read_text().splitlines() == [
        "video,label,count,seconds,mean_seconds,first_start",
        "a,groom,3,6.667,2.222,0.333",
        "a,'=rear,1,1.0,1.0,0.0",
        "empty,groom,0,0.0,0.0,",
        "empty,'=rear,0,0.0,0.0,",
    ]
