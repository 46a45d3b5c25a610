import datetime
import io
import zipfile

import numpy as np
import pytest

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.formats import sheets
from dist_sstal.formats.annotations import read_annotations
from dist_sstal.formats.annotations.labeling_tools import xml_files
from dist_sstal.store.reader import PackedData
from tests.formats.annotations import samples
from tests.formats.annotations.samples import rows

DIVE = [("dive", 1.5, 4)]
ENTITY = '<!DOCTYPE a [<!ENTITY e "dive">]>'


def test_a_folder_of_label_files_packs_with_nested_features(write, tmp_path):
    write("labels/mouse3/cam.txt", samples.audacity(DIVE))
    write("labels/quiet.wav.txt", "")
    write("labels/calm.Table.1.selections.txt", "Selection\tBegin Time (s)\tEnd Time (s)\n")
    write("labels/README.txt", "Labelled in spring.")
    write("labels/settings.json", {"colour": "red"})
    (tmp_path / "features").mkdir()
    for number, name in enumerate(("cam", "quiet", "calm")):
        np.save(tmp_path / "features" / name, np.full((20, 3), number, "f4"))
    places = {name: tmp_path / name for name in ("features", "out")}
    dist_sstal.pack(annotations=tmp_path / "labels", fps=2, **places)
    data = PackedData(places["out"])
    counts = {name: len(data.actions(video)) for video, name in enumerate(data.ids)}
    assert counts == {"cam": 1, "quiet": 0, "calm": 0}


def test_namesakes_go_by_their_paths(write, tmp_path):
    for day in ("day1", "day2"):
        write(f"mouse3/{day}/cam.txt", samples.audacity(DIVE))
    assert [*read_annotations(tmp_path)] == ["day1/cam", "day2/cam"]


def test_a_damaged_file_among_sound_ones_is_refused(write, tmp_path):
    write("a.txt", samples.audacity(DIVE))
    write("b.txt", "1.5 4 dive")
    with pytest.raises(UserError, match=r"b\.txt"):
        read_annotations(tmp_path)


def test_two_files_share_a_video_only_in_separate_stretches(write, tmp_path):
    write("one.csv", samples.FORMS["table.csv"]([*DIVE, ("[labeled]", 0, 10)]))
    write("two.csv", samples.FORMS["table.csv"]([("[labeled]", 10, 20)]))
    assert read_annotations(tmp_path)["pond"].stretches.tolist() == [[0, 20]]
    write("two.csv", samples.FORMS["table.csv"](DIVE))
    with pytest.raises(UserError, match=r"one\.csv and .*two\.csv both label pond"):
        read_annotations(tmp_path)


def test_a_workbook_with_a_sheet_for_each_recording_and_excels_times(write):
    header = ["Start", "End", "Behaviour"]
    clock = [datetime.time(0, 0, 1, 500_000), datetime.timedelta(hours=25), 7]
    book = samples.workbook(
        pond=[["Spring"], [], header, clock], lake=[header, [1.234, "2,5", "x"]]
    )
    found = rows(read_annotations(write("a.xlsx", book)))
    assert found == {"pond": [("7", 1.5, 90_000)], "lake": [("x", 1.234, 2.5)]}


def edited(book, old, new):
    content = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(content, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old.encode(), new.encode()))
    return content.getvalue()


def test_workbooks_that_mislead(write):
    book = samples.workbook(labels=samples.table(DIVE))
    assert rows(read_annotations(write("a.xlsx", edited(book, "A1:D2", "A1:A1")))) == {"pond": DIVE}
    typed = samples.workbook(labels=samples.table([("dive", 0, datetime.time(1, 30))]))
    with pytest.raises(UserError, match=r"sheet labels, line 2: end is '1:30 \(hours or minutes"):
        read_annotations(write("a.xlsx", edited(typed, 'numFmtId="21"', 'numFmtId="20"')))


def test_no_entity_is_expanded(write):
    with pytest.raises(UserError, match="DOCTYPE"):
        read_annotations(write("a.eaf", ENTITY + samples.elan(body=DIVE).replace("dive", "&e;")))
    book = edited(samples.workbook(labels=samples.table(DIVE)), ">dive<", ">&e;<")
    book = edited(edited(book, "<sst", f"{ENTITY}<sst"), "<worksheet", f"{ENTITY}<worksheet")
    with pytest.raises(UserError, match="no workbook that can be read"):
        read_annotations(write("a.xlsx", book))


@pytest.mark.parametrize(
    ("name", "module", "limit"),
    [
        ("table.xlsx", sheets, "MAX_WORKBOOK_BYTES"),
        ("table.xlsx", sheets, "MAX_CELLS"),
        ("pond.eaf", xml_files, "MAX_XML_BYTES"),
        ("pond.eaf", xml_files, "MAX_DEPTH"),
    ],
)
def test_limits(write, monkeypatch, name, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(UserError, match="over the limit"):
        read_annotations(write(name, samples.FORMS[name](DIVE)))
