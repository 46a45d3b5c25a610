import re
import subprocess
import sys

import pytest

from tests.cluster.ranks import PATIENCE
from tests.helpers import ROOT


@pytest.mark.parametrize("only", ["bytes", pytest.param("throughput", marks=pytest.mark.long)])
def test_the_scaling_benchmark_runs(only):
    command = [sys.executable, "-m", "benchmarks.scaling", "--quick", "--only", only]
    printed = subprocess.check_output(command, cwd=ROOT, text=True, timeout=PATIENCE)
    if only == "throughput":
        assert re.search(r"or \d\.\d\d times", printed)
        return
    # Four lanes, each with a class and a quality for 128 slots, a count, and 20 best scores.
    assert f"| pseudo-label bank | allgather | 2 | {4 * (2 * 128 + 1 + 20) * 4:,} |" in printed
    assert "| loss normaliser | allreduce | 1 | 16 |" in printed
    assert "| student's update | allreduce | 1 |" in printed and "| 512 |" in printed
