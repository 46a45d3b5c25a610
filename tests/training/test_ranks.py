"""The number of ranks changes only the rounding."""

import json
import shutil

import pytest
import torch

from dist_sstal.model.model_file import load_model
from tests.helpers import ROOT, TINY, deepspeed, flags, logged
from tests.pseudo.selection import BARREN_STEPS, select

FRESH = {"steps": 15}
CONTINUED = {"steps": TINY["steps"] + 15}
STAGES = (0, 1, 2, 3)


@pytest.fixture(scope="module")
def two_ranks(tiny_data, tiny_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-ranks")
    runs = {"fresh": FRESH}
    for zero in STAGES:
        shutil.copytree(tiny_run, folder / f"zero{zero}")
        runs[f"zero{zero}"] = CONTINUED | {"zero": zero, "runtime.accumulate": 2}
    runs["zero3"]["runtime.recompute"] = True
    common = TINY | {"data": tiny_data, "labeled": 0.4}
    commands = [
        flags(common | settings | {"out": folder / name}) for name, settings in runs.items()
    ]
    (folder / "commands.json").write_text(json.dumps(commands))
    done = deepspeed(2, ROOT / "tests/training/ranks_script.py", folder)
    assert done.returncode == 0, done.stderr[-3000:]
    (folder / "stdout").write_text(done.stdout)
    (folder / "stderr").write_text(done.stderr)
    return folder


@pytest.fixture(scope="module")
def continued_alone(train, tiny_run, tmp_path_factory):
    return train(shutil.copytree(tiny_run, tmp_path_factory.mktemp("one-rank") / "run"), CONTINUED)


def test_the_first_steps_give_the_losses_of_one_rank(train, two_ranks, tmp_path):
    alone, together = train(tmp_path, FRESH), two_ranks / "fresh"
    assert len(logged(alone)) == 15
    assert logged(together) == pytest.approx(logged(alone), rel=1e-3)
    assert logged(together, "snippets") == logged(alone, "snippets")


@pytest.mark.parametrize("zero", STAGES)
def test_a_checkpoint_continues_as_on_one_rank(two_ranks, continued_alone, zero):
    together = two_ranks / f"zero{zero}"
    assert logged(together) == pytest.approx(logged(continued_alone), rel=1e-3)
    assert logged(together, "pseudo_counts") == logged(continued_alone, "pseudo_counts")
    assert min(logged(together, "pseudo_labels")[-15:]) > 0
    teachers = [load_model(run)[1].state_dict() for run in (together, continued_alone)]
    # Attention's key bias has no effect, so Adam moves it by the sign of rounding errors.
    teachers = [{k: v for k, v in t.items() if ".key." not in k} for t in teachers]
    torch.testing.assert_close(*teachers, atol=1e-3, rtol=0)


@pytest.mark.parametrize("zero", STAGES[1:])
def test_every_stage_gives_the_losses_and_the_teacher_of_stage_0(two_ranks, zero):
    runs = (two_ranks / f"zero{zero}", two_ranks / "zero0")
    assert logged(runs[0]) == pytest.approx(logged(runs[1]), abs=1e-3, rel=0)
    teachers = [load_model(run)[1].state_dict() for run in runs]
    torch.testing.assert_close(*teachers, atol=1e-3, rtol=0)


def test_ranks_share_the_evaluation_and_count_each_video_once(two_ranks, continued_alone):
    together, alone = (
        json.loads((run / "result.json").read_text())
        for run in (two_ranks / "zero0", continued_alone)
    )
    assert (together["videos"], together["detections"]) == (3, alone["detections"])
    assert together["average_mAP"] == pytest.approx(alone["average_mAP"], abs=0.1)


def test_two_ranks_select_exactly_what_one_selects(two_ranks):
    first, second = (torch.load(two_ranks / f"selected{rank}.pt") for rank in range(2))
    for step, (alone, bars) in enumerate(select()):
        assert torch.equal(torch.cat([first[step][0], second[step][0]]), alone)
        assert torch.equal(first[step][1], bars) and torch.equal(second[step][1], bars)
        assert first[step][0][..., -1].any()
        assert second[step][0][..., -1].any() == (step not in BARREN_STEPS)


def test_the_ranks_print_nothing_but_their_own_messages(two_ranks):
    lines = (two_ranks / "stderr").read_text().splitlines()
    assert [line for line in lines if line and not line.startswith(("dist-sstal:", "train:"))] == []
    _, _, from_ranks = (two_ranks / "stdout").read_text().rpartition("spawned with command")
    assert "mAP" in from_ranks and "WARNING" not in from_ranks
