import pytest

from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import read_annotations, under_known_ids
from tests.formats.annotations import samples
from tests.formats.annotations.samples import rows

ACTIONS = [("dive", 1.5, 4), ("preen", 50, 70)]


@pytest.fixture
def read(write):
    return lambda name, content, **flags: rows(read_annotations(write(name, content), **flags))


def test_boris_times_become_each_mediums_own(read):
    export = samples.aggregated(
        [("dive", 11.5, 14), ("preen", 60, 80), ("quack", 90, 90)],
        "player #1:/a/one.mp4;/a/two.mp4|player #2:/a/side.mp4",
        "60.000;100.000|160.000",
        10,
    )
    assert read("a.csv", export, point_seconds=1) == {
        "one": [("dive", 1.5, 4), ("preen", 50, 60)],
        "two": [("preen", 0, 10), ("quack", 19.5, 20.5)],
    }
    whole = read(
        "a.csv", export, columns={"video": "Observation id", "label": "Behavioral category"}
    )
    assert whole == {"first": [("all", 1.5, 4), ("all", 50, 70), ("all", 80, 80)]}


@pytest.mark.parametrize("columns", [None, {"video": "Media file", "end": "Stop (s)"}])
def test_boris_media_of_unknown_length_are_refused(read, columns):
    export = "Observation id,Media file,Behavior,Start (s),Stop (s)\no,a.mp4,x,1,2\no,b.mp4,x,70,80"
    with pytest.raises(UserError, match=r"run on across several media \(a.mp4, b.mp4\).*video,"):
        read("a.csv", export, columns=columns)


def test_boris_pairs_by_subject_and_modifier(read):
    header = "Observation id,Subject,Behavior,Modifier #1,Behavior type,Time,Media file name\n"
    events = ["a,dig,,START,1", "b,dig,,START,2", "a,dig,hard,START,3", "a,dig,hard,STOP,4"]
    events += ["b,dig,,STOP,5", "a,dig,,STOP,6"]

    def export(events):
        return header + "".join(f"live,{event},NA\n" for event in events)

    assert read("a.csv", export(events)) == {"live": [("dig", 3, 4), ("dig", 2, 5), ("dig", 1, 6)]}
    with pytest.raises(UserError, match="line 2: dig has a START and no STOP"):
        read("a.csv", export(events[:-1]))
    with pytest.raises(UserError, match="line 6: a STOP without a START"):
        read("a.csv", export(events[1:]))


def test_two_observers_of_one_medium_are_refused(read):
    export = samples.aggregated(ACTIONS)
    with pytest.raises(UserError, match="first and second both code dive"):
        read("a.csv", export + export.replace("first", "second"))


def test_raven_over_several_files(read):
    header = "Selection\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tCall\n"
    table = header + "1\t2\t3\ta.wav\t2\tpeep\n2\t64.5\t66\tb.wav\t4.5\tpeep\n"
    with pytest.raises(UserError, match="--columns label=HEADING"):
        read("all.txt", table)
    found = read("all.txt", table, columns={"label": "Call"})
    assert found == {"a": [("peep", 2, 3)], "b": [("peep", 4.5, 6)]}
    with pytest.raises(UserError, match="run on across several files"):
        read("all.txt", table.replace("File Offset", "Delta"), columns={"label": "Call"})


def test_a_span_without_a_label_is_neither_class_nor_background(write):
    entry = read_annotations(write("a.txt", "1,5\t2,0\tpeep\n3.0\t4.0\t\n"))["a"]
    assert (entry.actions.segments.tolist(), entry.ignored.tolist()) == ([[1.5, 2]], [[3, 4]])
    with pytest.raises(UserError, match="only spans without a label"):
        read_annotations(write("a.txt", "3.0\t4.0\t\n"))


def test_elan_tiers(read):
    document = samples.elan(body=ACTIONS, speech=[("hello", 0, 1)], swim=[("", 7, 8)], empty=[])
    with pytest.raises(UserError, match=r"body \(2 spans\), speech .*--tiers"):
        read("a.eaf", document)
    assert read("a.eaf", document, tiers=["body", "swim"]) == {"a": [*ACTIONS, ("swim", 7, 8)]}
    with pytest.raises(UserError, match=r"no tier swimm\. Did you mean swim"):
        read("a.eaf", document, tiers=["body", "swimm"])
    assert read("a.eaf", samples.elan(body=ACTIONS, done=[("[labeled]", 0, 9)])) == {
        "a": ACTIONS[:1]
    }


def test_elan_references_and_the_mediums_origin(read):
    def referring(tier, *labels):
        annotations = "".join(
            f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{label}" ANNOTATION_REF="a0">'
            f"<ANNOTATION_VALUE>{label}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
            for label in labels
        )
        return f'<TIER TIER_ID="{tier}">{annotations}</TIER>'

    medium = '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/my%20pond.mp4" TIME_ORIGIN="500"/>'
    document = samples.elan(
        medium, referring("kind", "deep") + referring("parts", "in", "out"), body=ACTIONS
    )
    assert read("a.eaf", document, tiers=["kind"]) == {"my pond": [("deep", 2, 4.5)]}
    with pytest.raises(UserError, match="'in' has no times of its own"):
        read("a.eaf", document, tiers=["parts"])


def test_a_file_goes_by_whichever_of_its_names_has_features(write):
    media = "".join(f'<MEDIA_DESCRIPTOR MEDIA_URL="/m/{name}"/>' for name in ("top.mp4", "mic.wav"))
    entries = read_annotations(write("take.eaf", samples.elan(media, body=ACTIONS)))
    for known in (["top", "take"], ["mic"], ["take"], ["m/top", "n/top"]):
        assert [*under_known_ids(entries, known)] == known[:1]


def test_via_attributes(read):
    project = samples.via(ACTIONS)
    project["attribute"] |= {"2": {"aname": "with", "type": 2, "options": {"a": "ann", "b": "bo"}}}
    project["attribute"] |= {"3": {"aname": "TEMPORAL-SEGMENTS", "type": 1}}
    project["metadata"]["m0"]["av"] |= {"2": "a,b", "3": "_DEFAULT"}
    project["metadata"]["box"] = {"vid": "2", "z": [3], "xy": [2, 0, 0, 9, 9], "av": {"1": "0"}}
    project["file"]["8"] = {"fname": "untouched.mp4"}
    with pytest.raises(UserError, match=r"attributes doing \(2 spans\), with \(2 spans\)\. "):
        read("a.json", project)
    assert read("a.json", project, tiers=["doing"]) == {"pond": ACTIONS}
    assert read("a.json", project, tiers=["with"]) == {"pond": [("ann", 1.5, 4), ("bo", 1.5, 4)]}


def test_label_studios_frame_rate_is_not_the_videos(read, caplog):
    regions = [{"value": {"ranges": [{"start": 25, "end": 48}], "timelinelabels": ["dive"]}}]
    tasks = [{"data": {"video": "pond.mp4"}, "annotations": [{"result": regions}]}]
    with pytest.raises(UserError, match=r"--fps.*24 unless set"):
        read("a.json", tasks)
    assert read("a.json", tasks, fps=30, label_fps=24) == {"pond": [("dive", 1, 2)]}
    assert not caplog.text
    read("a.json", tasks, fps=30)
    assert "24 unless set" in caplog.text
    regions.append({"value": {"framesCount": 241, "duration": 10.01, "sequence": []}})
    assert read("a.json", tasks, fps=30) == read("a.json", tasks) == {"pond": [("dive", 1, 2)]}


def test_label_studios_time_series_need_their_unit(read):
    region = {"value": {"start": 1500, "end": "4000", "timeserieslabels": ["dive"]}}
    tasks = [{"data": {"csv": "pond.csv"}, "annotations": [{"result": [region]}]}]
    with pytest.raises(UserError, match="--unit"):
        read("a.json", tasks)
    assert read("a.json", tasks, unit="milliseconds") == {"pond": ACTIONS[:1]}


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("video,label,t_start,t_end,frames\npond,dive,4,8,5", {"unit": "frames"}),
        ("video,label,start,end,start_frame,stop_frame\npond,dive,0,0,3,7", {"unit": "frames0"}),
        ("video,label,start (ms),end (ms)\npond,dive,1500,4000", {}),
        ("1-3 SIL\n4-8 dive \n9-12 SIL", {}),
        ("Frame\tPhase\n" + "".join(f"{n}\t{'SIL' if n < 3 else 'dive'}\n" for n in range(8)), {}),
        ("label\n" + "SIL\n" * 3 + "dive\n" * 5, {}),
    ],
)
def test_other_units_than_seconds(read, content, flags):
    assert read("pond.txt", content, fps=2, **flags) == {"pond": ACTIONS[:1]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "video,label,start,end,frames\nv,x,4,8,5", "count frames.*--unit frames"),
        ("a.csv", "video,label,start_frame,end_frame\nv,x,4,8", "count frames.*--unit frames"),
        ("a.csv", "id,actions\nv,c1 1.0 2.0;c2 3 4", "one cell.*video,start,end,label"),
        ("a.json", {"v": {"actions": [[1, 2, 3]]}}, "under 'actions'.*video,start,end,label"),
        ("a.json", [{"annotation_id": 1, "video": "v"}], "JSON-MIN"),
        ("a.txt", "body\t\t1.0\t2.0\t1.0\tx\nbody\t\t3.0\t4.0\t1.0\tx", "ELAN's.*video,start"),
        ("a.txt", "1.0 2.0 x\n3.0 4.0 x", "no heading.*video,start,end,label"),
        ("a.txt", "0,1,0\n0,1,0\n1,0,0", "no heading.*video,start,end,label"),
        ("a.txt", "one\ntwo\nthree", "no heading.*video,start,end,label"),
        ("a.txt", "5-9 x\n20-30 y", "ranges of frames.*line 1"),
        ("a.boris", "{}", "BORIS project"),
        ("a.xls", "x", r"Save it as \.xlsx"),
    ],
)
def test_no_reader_takes_what_is_left(write, name, content, message):
    path = write(name, content)
    for place in {path, path.parent if name[2:] in ("csv", "json", "txt") else path}:
        with pytest.raises(UserError, match=message):
            read_annotations(place, fps=30)
