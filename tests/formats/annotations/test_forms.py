from collections import Counter

import pytest

from dist_sstal.errors import UserError
from dist_sstal.formats import text
from dist_sstal.formats.annotations import classes_of, read_annotations, tidying
from dist_sstal.formats.id_lists import read_ids
from dist_sstal.packing.subsets import for_training
from tests.formats.annotations.samples import rows

HEADER = "video,start,end,label\n"
CLEAN = {"clip 1.é": [("run", 1.5, 62.25), ("jump", 3, 4)]}


def database(**fields):
    return {"database": {"v": {"annotations": [{"label": "a", "segment": [1, 2]}], **fields}}}


@pytest.mark.parametrize(
    ("fields", "fps", "duration"),
    [
        ({"fps": 25, "duration": 4}, 25, 4),
        ({"frame": 120, "duration": 4}, 30, 4),
        ({"annotations": [{"label": "a", "label_id": 7, "segment": ["1.0", "2"]}]}, None, None),
    ],
)
def test_activitynet_dialects(write, fields, fps, duration):
    entries = read_annotations(write("a.json", database(subset="Test", **fields)))
    assert rows(entries) == {"v": [("a", 1, 2)]}
    assert (entries["v"].subset, entries["v"].fps, entries["v"].duration) == ("Test", fps, duration)


def test_bsn_with_its_split_file(write):
    video = database(duration_second=4, duration_frame=100)["database"]["v"]
    split = write(
        "video_info_new.csv",
        "video,fps,subset\nv_a,25,training\nv_b,25,training_unlabel\nv_c,25,validation\n",
    )
    entries = read_annotations(write("a.json", dict.fromkeys(["v_a", "v_b", "v_c"], video)))
    assert [entry.subset for entry in entries.values()] == ["training", "training", "validation"]
    assert (entries["v_a"].fps, entries["v_a"].duration) == (25, 4)
    assert read_ids(split) == ["v_a"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"database": {', "not valid JSON.*line 1"),
        ('{"database": {"v": {"subset": "train"}, "v": {"subset": "test"}}}', "'v' twice"),
        ("[" * 100_000, "nested too deeply"),
        ("3", "holds no annotations"),
        ({"results": {}}, "holds no annotations"),
        ({"database": {"v": {"annotation": []}}}, "video v.*annotations.*required"),
        (database(annotations=[]), "no action"),
        (database(fps=0), "video v.*fps"),
        (database(annotations=[{"label": "a", "segment": [1, float("nan")]}]), "segment.*finite"),
        (database(annotations=[{"label": " ", "segment": [1, 2]}]), "label"),
        (database(annotations=[{"label": "a\nb", "segment": [1, 2]}]), "label.*one line"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json(write, content, message):
    with pytest.raises(UserError, match=f"a.json.*{message}"):
        read_annotations(write("a.json", content))


@pytest.mark.parametrize(
    "content",
    [
        HEADER + "clip 1.é,1.5,62.25,run\nclip 1.é,3,4,jump",
        "\ufeffsep=;\r\nVideo;Start;End;Label\r\nclip 1.é;1,5;62,250;run\r\nclip 1.é;3;4;jump\r\n",
        "Action\tFile name\tStart (s)\tEnd (s)\nrun\tclip 1.é\t1.5\t62.25\njump\tclip 1.é\t3\t4\n",
        HEADER + 'clip 1.é,00:00:01.50,"1:02,25",run\nclip 1.é,0:03,0:00:04,jump\n',
        f"Study,,,\n\n{HEADER}clip 1.é, 1.5, 62.25, run \n,,,\n{HEADER}clip 1.e\u0301,3,4,jump,\n",
        'video,start,end,label,duration,note\nclip 1.é,1.5,62.25,run,60.75,"a\nb"\n'
        "clip 1.é,3,4,jump\n",
    ],
)
def test_tables_as_people_save_them(write, content):
    entries = read_annotations(write("a.csv", content))
    assert rows(entries) == CLEAN
    assert entries["clip 1.é"].duration is None


def test_table_with_own_headings_facts_and_a_background_video(write, caplog):
    path = write("a.csv", "Take,In,Out,What,label,split,fps\na,1,2,7,x,Train,25\nb,,,,,test,30\n")
    columns = {"video": "Take", "start": "in", "end": "Out", "label": "What"}
    entries = read_annotations(path, columns=columns)
    assert rows(entries) == {"a": [("7", 1, 2)], "b": []}
    assert [(e.subset, e.fps) for e in entries.values()] == [("train", 25), ("test", 30)]
    assert "nothing happens: b." in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("video,in,out,label\na,1,2,x", "no column for start.*--columns start="),
        ("video,start,end,class,action\na,1,2,x,y", "several columns for label"),
        (HEADER + "a,1,5,2,5,x", "line 2: more cells"),
        (HEADER + 'a,1,"1,234",x', "line 2: end 1,234 may be thousands"),
        ("video;start;end;label\na;1,5;1.234;x", "line 2: end 1.234 may be thousands"),
        (HEADER + "a,1,2,x\n,3,4,x", "line 3: video is empty"),
        (HEADER + "a,1,,x", "line 2: end is empty"),
        (HEADER + "a,1,nan,x", "line 2: end is 'nan'"),
        (HEADER + "a,1,00:00:02:10,x", "line 2: end is '00:00:02:10'"),
        (HEADER + "a,1700000000,1700000005,x", "line 2.*from the video's start"),
        (HEADER + 'a,1,2,"x\na,3,4,y', "line 2.*quotes"),
        ("video,start,end,label,subset\na,1,2,x,train\na,3,4,x,test", "line 3: a has subset"),
        ((HEADER + "é,1,2,x").encode("cp1252"), "not UTF-8"),
        ((HEADER + "a,1,2,x").encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_bad_tables(write, content, message):
    with pytest.raises(UserError, match=f"a.csv.*{message}"):
        read_annotations(write("a.csv", content))


@pytest.mark.parametrize(
    ("module", "limit"), [(text, "MAX_BYTES"), (text, "MAX_LINES"), (tidying, "MAX_CLASSES")]
)
def test_limits(write, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(UserError, match="over the limit"):
        read_annotations(write("a.csv", HEADER + "a,1,2,x\na,1,2,y\na,1,2,z"))


def test_classes_that_look_alike_are_pointed_out(write, caplog):
    read_annotations(write("a.csv", HEADER + "a,1,2,Run\na,3,4,run"))
    assert "'Run' and 'run'" in caplog.text


def test_thumos_folder(write, tmp_path):
    write("val/Diving_val.txt", "a  1.0 2.5\r\n")
    write("val/CliffDiving_val.txt", "a  1.0 2.5\n")
    write("val/detclasslist.txt", "7 Diving\n")
    write("test/Diving_test.txt", "b  3 4\n\n")
    write("test/Ambiguous_test.txt", "b  5 6\nc  1 2\n")
    entries = read_annotations(tmp_path)
    assert rows(entries) == {
        "a": [("CliffDiving", 1, 2.5), ("Diving", 1, 2.5)],
        "b": [("Diving", 3, 4)],
    }
    assert (entries["a"].subset, entries["b"].subset) == ("val", "test")


def test_framewise_labels(write, tmp_path):
    write("a_test.txt", "background\ncut\ncut\nmix\nSIL\ncut\n")
    entries = read_annotations(tmp_path, fps=2)
    assert rows(entries) == {"a_test": [("cut", 0.5, 1.5), ("mix", 1.5, 2), ("cut", 2.5, 3)]}
    assert entries["a_test"].duration == 3
    assert "SIL" in classes_of(read_annotations(tmp_path, fps=2, background=["background"]))
    with pytest.raises(UserError, match="--fps"):
        read_annotations(tmp_path)
    write("b.txt", "cut\n\ncut\n")
    with pytest.raises(UserError, match=r"b\.txt, line 2"):
        read_annotations(tmp_path, fps=2)


def test_label_studio(write):
    wave = {"value": {"ranges": [{"start": 1, "end": 10}], "timelinelabels": ["wave"]}}
    done = {"result": [wave, {"value": {"choices": ["indoors"]}}]}
    skipped = {"result": [], "was_cancelled": True}
    tasks = [
        {"data": {"video": "/data/upload/3/0a1b2c3d-a.1.mp4"}, "annotations": [skipped, done]},
        {"data": {"url": "/data/local-files/?d=in/b%20c.mp4"}, "annotations": [{"result": []}]},
        {"data": {"video": "s3://bucket/20240101-d.mp4"}, "annotations": [done]},
        {"data": {"video": "e.mp4"}, "annotations": [skipped]},
    ]
    found = rows(read_annotations(write("a.json", tasks), fps=5))
    assert found == {"a.1": [("wave", 0, 2)], "b c": [], "20240101-d": [("wave", 0, 2)]}
    with pytest.raises(UserError, match="--fps"):
        read_annotations(write("a.json", tasks))
    tasks[2]["annotations"] *= 2
    with pytest.raises(UserError, match=r"20240101-d\.mp4 more than once"):
        read_annotations(write("a.json", tasks), fps=5)


def test_id_lists(write):
    assert read_ids(write("ids.txt", "\ufeffa.1 \r\n\r\nb c\r\na.1")) == ["a.1", "b c"]
    with pytest.raises(UserError, match="lists no videos"):
        read_ids(write("ids.txt", "\n"))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("actionformer.json", {"Validation": (200, 3007), "Test": (212, 3358)}),
        ("opentad.json", {"training": (200, 3003), "validation": (211, 3325)}),
        ("afsd_test.json", {"train": (200, 3007), "test": (210, 3311)}),
        ("afsd_test.csv", {None: (212, 3358)}),
        ("original", {"val": (200, 3007), "test": (212, 3358)}),
    ],
)
def test_published_thumos(shared_data, name, expected):
    entries = read_annotations(shared_data / "thumos14" / name)
    videos, instances = Counter(), Counter()
    for entry in entries.values():
        videos[entry.subset] += 1
        instances[entry.subset] += len(entry.actions)
    assert {subset: (videos[subset], instances[subset]) for subset in videos} == expected
    assert len(classes_of(entries)) == 20


def test_thumos_text_files_equal_actionformers_json(shared_data):
    texts, published = (
        {
            v: sorted(own)
            for v, own in rows(read_annotations(shared_data / "thumos14" / name)).items()
        }
        for name in ("original", "actionformer.json")
    )
    assert texts == published


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hapt/annotations.json", (42, 19, 12, 0)),
        ("50salads/annotations.json", (40, 10, 17, 0)),
        ("activitynet/anet_anno_action.json", (9649, 4728, 200, 12)),
    ],
)
def test_published_sets_need_no_subset_flags(shared_data, name, expected):
    entries = read_annotations(shared_data / name)
    train, held = for_training(entries, None, None)
    empty = sum(start >= end for own in rows(entries).values() for _, start, end in own)
    assert (len(train), len(held), len(classes_of(entries)), empty) == expected


def test_published_split(shared_data):
    assert len(read_ids(shared_data / "activitynet/video_info_new_0.9.csv")) == 966
