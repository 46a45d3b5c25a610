"""DeepSpeed's and torch's launchers. Two nodes are separate network namespaces."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from dist_sstal.cluster.joining import join_ranks
from tests.cluster.ranks import PATIENCE
from tests.helpers import ROOT, flags, logged


@pytest.mark.parametrize(
    "launcher",
    [
        "deepspeed --hostfile hostfile --no_ssh",
        pytest.param("torchrun --nnodes 2 --nproc_per_node 1", marks=pytest.mark.long),
    ],
    ids=lambda launcher: launcher.split()[0],
)
def test_two_nodes_train_as_two_ranks_on_one(namespaces, tiny, undisturbed, tmp_path, launcher):
    (tmp_path / "hostfile").write_text("node0 slots=1\nnode1 slots=1\n")
    script = shlex.join([str(ROOT / "launch/train.py"), *flags(tiny | {"out": "run"})])
    command = f"{launcher} --node_rank $NODE --master_addr 10.0.0.1 {script}"
    path = f"{Path(sys.executable).parent}:{os.defpath}"
    done = subprocess.run(
        [Path(__file__).with_name("two-networks"), command],
        env=os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert logged(tmp_path / "run") == logged(undisturbed())


def test_the_docs_examples_take_only_the_gpus_that_they_are_given(monkeypatch):
    """DeepSpeed's own launcher reads each example, on a machine with four GPUs."""
    join_ranks(60)  # before DeepSpeed is imported
    from deepspeed.launcher import runner

    pages = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    examples = re.findall(r"^ +(?:\w+=\S+ )?deepspeed (.*launch/train.py.*)", pages, re.MULTILINE)
    on_gpus = [line for line in examples if not re.search("--hostfile|--device cpu", line)]
    assert on_gpus
    monkeypatch.setattr(runner.get_accelerator(), "device_count", lambda: 4)
    for line in on_gpus:
        with (
            mock.patch.dict(os.environ, CUDA_VISIBLE_DEVICES="2,3"),
            mock.patch.object(runner, "subprocess") as started,
        ):
            started.Popen.return_value.returncode = 0
            runner.main(line.split())
        taken = runner.encode_world_info({"localhost": [2, 3]})
        assert f"--world_info={taken}" in started.Popen.call_args.args[0], line
