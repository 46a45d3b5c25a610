import json
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pympi
import pytest

import dist_sstal
from dist_sstal.errors import UserError
from dist_sstal.formats.annotations import read_annotations, under_known_ids
from dist_sstal.formats.handover import check_tool_paths, find_media, write_for_tool
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.reader import PackedData
from tests.formats.annotations.samples import rows
from tests.helpers import tiny_videos

CLASSES = ["dive", "dive (2)", "<b>$1 & é", "rest"]
FOUND = [
    ("dive", 1.5, 4),
    ("dive", 3, 6),
    ("dive (2)", 4, 5),
    (CLASSES[2], 8, 12),
    ("rest", 15, 16),
]
STRETCH = np.array([[0.0, 10.0]])
NAMES = ["found.eaf", "found.txt", "found.label-studio.json"]


def submit(tasks):
    """Accept the predictions as they are, as Label Studio's export would show it."""
    listed = json.loads(tasks.read_text())
    export = tasks.with_name("export.json")
    export.write_text(json.dumps([task | {"annotations": task["predictions"]} for task in listed]))
    return export


@pytest.mark.parametrize("name", NAMES)
def test_any_ids_come_back_and_form_no_path_outside(tmp_path, name):
    videos = ["a.1", "day1/cam", "day2/cam", "../up", "/root", "C:\\x?", "50%41", "b_labels", ".c"]
    found = {video: from_rows(FOUND[number % 2 :]) for number, video in enumerate(videos)}
    stretches = dict.fromkeys(videos, STRETCH)
    written = write_for_tool(tmp_path / "in" / name, found, CLASSES, stretches=stretches)
    assert [*tmp_path.iterdir()] == [tmp_path / "in"]
    entries = read_annotations(written if written.is_dir() else submit(written))
    entries = under_known_ids(entries, videos)
    assert {video: sorted(own) for video, own in rows(entries).items()} == {
        video: sorted(FOUND[number % 2 : 4]) for number, video in enumerate(videos)
    }
    assert all(entry.stretches.tolist() == [[0, 10]] for entry in entries.values())


def test_elan_files_pass_through_pympi(tmp_path):
    (medium := tmp_path / "my videos" / "pond.mp4").parent.mkdir()
    medium.touch()
    medium.with_suffix(".wav").touch()
    media = find_media([tmp_path], ["pond", "lake"])
    out = write_for_tool(tmp_path / "found.eaf", {"pond": from_rows(FOUND)}, CLASSES, media=media)
    document = pympi.Eaf(out)
    assert [link["RELATIVE_MEDIA_URL"] for link in document.get_linked_files()] == [
        "./my videos/pond.mp4"
    ]
    tiers = [sorted(document.get_annotation_data_for_tier(t)) for t in document.get_tier_names()]
    assert sorted((v, a / 1000, b / 1000) for own in tiers for a, b, v in own) == sorted(FOUND)
    assert all(one[1] <= other[0] for own in tiers for one, other in pairwise(own))

    document.remove_annotation("dive", 2000)
    document.add_annotation("rest", 7000, 7500)  # drawn, with nothing typed into it
    document.add_annotation("[labeled]", 0, 9000)
    document.to_file(out)
    entries = read_annotations(out)
    assert sorted(rows(entries)["pond"]) == sorted([*FOUND[1:4], ("rest", 7, 7.5)])
    assert entries["pond"].stretches.tolist() == [[0, 9]]
    with pytest.raises(UserError, match="edited"):
        check_tool_paths(out, ["pond"])


def test_audacity_labels_pass_through_crowsetta(tmp_path):
    from crowsetta.formats.seq import AudSeq

    stretches = {"pond": STRETCH}
    out = write_for_tool(
        tmp_path / "pond.txt", {"pond": from_rows(FOUND)}, CLASSES, stretches=stretches
    )
    track = AudSeq.from_file(out)
    seen = [*zip(track.labels, track.start_times, track.end_times, strict=True)]
    assert seen == [("[labeled]", 0, 10), *FOUND[:4]]
    track.end_times = np.where(track.start_times == 1.5, 2.25, track.end_times)
    track.to_file(out)
    entries = read_annotations(out)
    assert rows(entries) == {"pond": [("dive", 1.5, 2.25), *FOUND[1:4]]}
    assert entries["pond"].stretches.tolist() == [[0, 10]]


def test_only_corrected_files_of_a_folder_count(tmp_path, caplog):
    found = {"pond": from_rows(FOUND), "lake": from_rows(FOUND), "sea": from_rows([])}
    folder = write_for_tool(tmp_path / "found.txt", found, CLASSES)
    (folder / "pond.txt").write_text("1.0\t2.0\tdive\n")
    assert rows(read_annotations(folder, for_training=True)) == {"pond": [("dive", 1, 2)]}
    assert "lake.txt" in caplog.text and "sea.txt" in caplog.text
    with pytest.raises(UserError, match=r"lake\.txt is unchanged"):
        read_annotations(folder / "lake.txt", for_training=True)


def test_label_studios_config_offers_every_label(tmp_path):
    write_for_tool(tmp_path / NAMES[2], {"pond": from_rows(FOUND)}, CLASSES)
    labels = ElementTree.parse(tmp_path / "found.label-studio.xml").iter("Label")
    assert [label.get("alias", label.get("value")) for label in labels] == [*CLASSES, "[labeled]"]


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_packed_as_they_were_found(tiny_run, tiny_data, tmp_path, name):
    (features := tmp_path / "features").mkdir()
    for video in tiny_videos()[:3]:
        np.save(features / f"{video.id}.npy", video.features)
    labels = tmp_path / "labels.csv"
    labels.write_text("video,start,end,label\nv0,1,2,jump\n")
    data, run = tmp_path / "data", PackedData(tiny_data)
    clock = {"stride": run.manifest.stride, "window": run.manifest.window, "fps": run.index.fps[0]}
    dist_sstal.pack(features=features, annotations=labels, unlabeled=features, out=data, **clock)

    out = tmp_path / name
    found = dist_sstal.predict(
        features / "v1.npy", features / "v2.npy", model=tiny_run, out=out, threshold=0.01
    )
    if out.exists():
        checked = submit(out)
    else:
        with pytest.raises(UserError, match="unchanged since the model wrote it"):
            dist_sstal.pack(update=True, annotations=out.with_suffix(""), out=data)
        (checked := tmp_path / "checked").mkdir()
        for file in out.with_suffix("").glob("v*"):
            file.move_into(checked)
    dist_sstal.pack(update=True, annotations=checked, out=data)
    packed = PackedData(data)
    for video, actions in found.items():
        stored = packed.actions(packed.ids.index(video))
        assert sorted(stored.labels) == sorted(action.label for action in actions) != []
        expected = np.sort([(action.start, action.end) for action in actions], axis=0)
        np.testing.assert_allclose(np.sort(stored.segments, axis=0), expected, atol=1e-3)
