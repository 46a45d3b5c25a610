import pytest

from dist_sstal.errors import UserError
from dist_sstal.outputs import check_output, write_output


def visible(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


def test_our_untouched_file_is_replaced_and_an_edited_one_refused(tmp_path):
    path = tmp_path / "found.csv"
    for content in (b"first", b"second"):
        check_output(path)
        write_output(path, content)
    assert visible(tmp_path) == {"found.csv": "second"}
    path.write_text("secomd")
    with pytest.raises(UserError, match="was edited"):
        check_output(path, looks_ours=lambda _: True)
    path.unlink()
    check_output(path)


def test_an_edit_made_during_the_work_is_kept(tmp_path, capsys):
    path = tmp_path / "found.csv"
    for edit in ("mine", "mine too"):
        write_output(path, b"ours")
        check_output(path)
        path.write_text(edit)
        write_output(path, b"new")
    kept = {"found-earlier-1.csv": "mine", "found-earlier-2.csv": "mine too"}
    assert visible(tmp_path) == {"found.csv": "new", **kept}
    assert "kept as found-earlier-2.csv" in capsys.readouterr().err


def test_a_file_without_a_checksum_passes_only_if_it_looks_ours(tmp_path):
    (path := tmp_path / "found.csv").write_text("copied")
    with pytest.raises(UserError, match="did not write it"):
        check_output(path)
    check_output(path, looks_ours=lambda _: True)
    write_output(path, b"copied")
    assert visible(tmp_path) == {"found.csv": "copied"}


def test_links_lead_to_the_file_that_is_guarded(tmp_path):
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "found.csv")
    for content in (b"first", b"second"):
        check_output(link)
        write_output(link, content)
    assert link.is_symlink() and visible(tmp_path) == {"link.csv": "second", "found.csv": "second"}


def test_a_runs_files_and_folders_are_no_output(tmp_path):
    (tmp_path / "run.json").touch()
    for path, message in [
        (tmp_path / "detections.json", "belongs to the run"),
        (tmp_path / "run.json" / "a.csv", "not a folder"),
        (tmp_path, "is a folder"),
    ]:
        with pytest.raises(UserError, match=message):
            check_output(path)
    check_output(tmp_path / "found.json")
