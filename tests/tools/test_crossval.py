import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import dist_sstal
from dist_sstal import UserError, crossval
from dist_sstal.cli import main
from dist_sstal.config import Model
from dist_sstal.formats.instances import from_rows
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData
from dist_sstal.streams.split import choose_labeled
from dist_sstal.streams.training_set import TrainingSet
from dist_sstal.tools.crossval.folds import Folds
from dist_sstal.tools.crossval.scores import errors_of_totals, verdict
from tests.helpers import TINY, flags, pack_videos, tiny_videos


def read(path):
    return json.loads(path.read_text())


def groups_file(folder, groups):
    rows = "".join(f"{video},{group}\n" for video, group in groups.items())
    (folder / "groups.csv").write_text(f"video,group\n{rows}")
    return folder / "groups.csv"


def test_the_result_is_the_score_of_the_out_of_fold_detections(tiny_crossval):
    result = read(tiny_crossval / "result.json")
    labeled = sorted(video for fold in result["folds"] for video in fold)
    assert len({*labeled}) == len(labeled) == 6 and {*labeled} < {f"v{n}" for n in range(8)}
    for method, name in [("npl", "detections.json"), ("supervised", "supervised.json")]:
        found = {}
        for n, fold in enumerate(result["folds"], 1):
            run = tiny_crossval / f"runs/{method}/fold{n}"
            assert {*(run / "labeled.txt").read_text().split()} == {*labeled} - {*fold}
            found |= read(run / "detections.json")["results"]
        assert read(tiny_crossval / name)["results"] == found and sorted(found) == labeled
        again = dist_sstal.evaluate(
            annotations=tiny_crossval / "truth.json", detections=tiny_crossval / name
        )
        low, high = result[method]["interval"]
        assert low < result[method]["average_mAP"] == pytest.approx(again["average_mAP"])
        assert result[method]["average_mAP"] < high
    change = result["npl"]["average_mAP"] - result["supervised"]["average_mAP"]
    assert result["gain"]["average_mAP"] == pytest.approx(change) and change
    assert not [*tiny_crossval.rglob("*.tar")]


def test_parts_finish_a_folder_and_another_recipe_is_refused(
    tiny_crossval, tiny_data, tmp_path, refusal, capsys
):
    out = shutil.copytree(tiny_crossval, tmp_path / "folds")

    def run(*words):
        main(["crossval", *flags(TINY | {"data": tiny_data, "out": out, "labeled": 0.75}), *words])

    shutil.rmtree(out / "runs/supervised/fold2")
    (out / "result.json").unlink()
    finished = {path: path.stat().st_mtime_ns for path in out.glob("runs/*/*/result.json")}
    run("--folds", "2", "--part", "1/2")
    assert not (out / "result.json").exists()
    run("--folds", "2", "--part", "2/2")
    assert read(out / "result.json") == read(tiny_crossval / "result.json")
    assert read(out / "result.json")["verdict"] in capsys.readouterr().out
    assert finished == {path: path.stat().st_mtime_ns for path in finished}
    assert "folds" in refusal(run, "--folds", "3")
    assert "other npl.weight" in refusal(run, "--folds", "2", "--npl.weight", "0.3")
    assert "--folds 6 or fewer" in refusal(run, "--folds", "7")


def test_no_pool_holds_a_relative_of_a_held_out_video_or_an_evaluation_video(tmp_path):
    videos = tiny_videos(training=10, evaluation=1)
    videos[0] = replace(videos[0], stretches=np.array([[0.0, 30]]))
    videos[7:10] = [replace(v, role=Role.UNLABELED, actions=from_rows([])) for v in videos[7:10]]
    videos[9] = replace(videos[1], id="v9", role=Role.UNLABELED, actions=from_rows([]))  # a copy
    data = PackedData(pack_videos(tmp_path / "data", videos))
    for seed in range(10):
        random = np.random.default_rng(seed)
        groups = {f"v{n}": n % 5 for n in random.permutation(5)}
        groups |= {f"v{n}": random.integers(5) for n in range(5, 9)} | {"v9": "alone"}
        folds = Folds(data, choose_labeled(data, None, 0), groups_file(tmp_path, groups), 3, seed)
        assert sorted(video for fold in folds.ids for video in fold) == [f"v{n}" for n in range(7)]
        for number, fold in enumerate(folds.ids):
            view = folds.holding_out(number)
            training = TrainingSet(view, choose_labeled(view, None, 0), Model())
            seen = {data.ids[video] for video in [*training.labeled, *training.unlabeled]}
            held = {groups[video] for video in fold} | ({"alone"} if "v1" in fold else set())
            assert fold and seen == {video for video in groups if groups[video] not in held}


def test_a_partly_labelled_video_is_scored_in_its_stretches_only(tiny_data, tmp_path):
    (tmp_path / "kept.csv").write_text("video,start,end\nv0,0,40\nv1,20,60\n")
    settings = TINY | {"steps": 2, "burn_in": 1, "labeled": tmp_path / "kept.csv"}
    result = crossval(tmp_path / "folds", data=tiny_data, settings=settings)
    inside = [
        (video.actions.segments[:, 1] > start) & (video.actions.segments[:, 0] < end)
        for video, (start, end) in zip(tiny_videos(2, 0), [(0, 40), (20, 60)], strict=True)
    ]
    assert result["npl"]["instances"] == sum(own.sum() for own in inside)
    assert result["npl"]["videos_scored_in_stretches"] == 2 and "too few" in result["verdict"]


def test_leaks_are_refused_before_any_training(tiny_data, tiny_run, tmp_path):
    misspelt = groups_file(tmp_path, {f"v{n}": n for n in range(7)} | {"w7": 1})
    for given, message in [
        ({"groups": misspelt}, "no group to v7"),
        ({"init": tiny_run}, "learned"),
    ]:
        with pytest.raises(UserError, match=message):
            crossval(tmp_path / "folds", data=tiny_data, settings=TINY, **given)
    assert not (tmp_path / "folds").exists()


def test_errors_of_totals_do_not_cancel_between_videos():
    truth = {"a": from_rows([("dig", 0, 4), ("dig", 6, 8)]), "b": from_rows([])}
    found = {"a": from_rows([("dig", 0, 5)]), "b": from_rows([("dig", 1, 4)])}
    assert errors_of_totals(truth, found) == {
        "dig": {
            "count": {"true": 1, "found": 1, "error": 1},
            "seconds": {"true": 3, "found": 4, "error": 2},
        }
    }


@pytest.mark.parametrize(
    ("interval", "said"), [([1, 3], "videos helped: +"), ([-1, 3], "not clear"), ([-3, -1], "harm")]
)
def test_the_verdict_follows_the_interval(interval, said):
    sentence = verdict(
        {"npl": {}, "gain": {"average_mAP": sum(interval) / 2, "interval": interval}}, True
    )
    assert said in sentence and ("not clear" in sentence) == (said == "not clear")
