import csv
import json

import numpy as np
import pytest

from dist_sstal.cli import main
from dist_sstal.config import Config
from dist_sstal.tools.ablate.plan import TABLES, plan
from dist_sstal.tools.ablate.plots import write_plots
from dist_sstal.tools.ablate.tables import read_scores
from tests.helpers import TINY, flags


def test_rows_share_a_folder_exactly_when_they_are_the_same_run(tmp_path):
    runs = list(plan(tmp_path, {"data": "d"}, list(TABLES), splits=2))
    configs = {(run.folder, Config.of(run.settings)) for run in runs}
    assert len(configs) == len({f for f, _ in configs}) == len({c for _, c in configs}) < len(runs)


def test_parts_add_up_to_the_tables_and_finished_runs_are_skipped(tiny_data, tmp_path, refusal):
    def ablate(*words):
        settings = TINY | {"data": tiny_data, "out": tmp_path, "labeled": 0.4, "splits": 2}
        main(["ablate", *flags(settings), "--tables", "reweight", *words])

    ablate("--part", "1/2")
    first = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/*/result.json")}
    assert len(first) == 2 and not (tmp_path / "tables.md").exists()
    ablate()
    assert first == {path: path.stat().st_mtime_ns for path in first}

    scores = [json.loads(path.read_text())["average_mAP"] for path in sorted(first)]
    equal, weighted = csv.DictReader((tmp_path / "tables.csv").open())
    assert (equal["row"], weighted["row"]) == ("Equal weights", "Weighted")
    assert float(equal["mean"]) == pytest.approx(np.mean(scores))
    assert float(equal["standard_deviation"]) == pytest.approx(abs(np.diff(scores)[0]) / 2**0.5)
    assert f"| Equal weights | {np.mean(scores):.1f} ±" in (tmp_path / "tables.md").read_text()
    assert len({path.read_text() for path in tmp_path.glob("runs/base/*/labeled.txt")}) == 2
    assert "other seed" in refusal(ablate, "--seed", "5")

    ablate("--npl.weight", "2", "--optimizer.hold", "8")  # what the defaults come to
    assert "other npl.weight" in refusal(ablate, "--npl.weight", "1")

    record = json.loads((tmp_path / "ablation.json").read_text())
    del record["npl.scenes"]  # as a release without that setting wrote it
    (tmp_path / "ablation.json").write_text(json.dumps(record))
    assert "other npl.scenes" in refusal(ablate)


def test_plots_are_drawn_with_class_names_as_text(tiny_run, tmp_path):
    runs = list(plan(tmp_path, {"data": "d"}, ["selection", "labels"], splits=1))
    for run in runs:
        run.folder.mkdir(parents=True, exist_ok=True)
        (run.folder / "result.json").write_bytes((tiny_run / "result.json").read_bytes())
        (run.folder / "metrics.jsonl").write_text(json.dumps({"pseudo_counts": {"$\\bad{$": 1}}))
    write_plots(tmp_path, runs, read_scores(runs))
    for name in ("selection.png", "label-efficiency.png"):
        assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")
