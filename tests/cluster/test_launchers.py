"""Two nodes in separate network namespaces."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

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
