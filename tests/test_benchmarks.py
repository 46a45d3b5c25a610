import json
import subprocess
import sys

import pytest

from benchmarks.__main__ import CASES
from benchmarks.bench import CHECKOUT, Case, Machine, Result
from benchmarks.report import table
from benchmarks.stretches import random_stretches
from dist_sstal.store.manifest import Role
from dist_sstal.store.reader import PackedData


def test_ratios_come_from_all_the_work_over_all_the_time():
    ours = Result.of([(100, 1), (100, 1), (100, 4)], "snippets", peak_bytes=1 << 30)
    peer = Result.of([(10, 1), (10, 1)], "snippets", peak_bytes=1 << 32)
    names = [("step", "peer"), ("step", "ours"), ("other", "peer")]
    text = table(dict(zip((Case(*name, None) for name in names), (peer, ours, peer), strict=True)))
    assert [line.strip() for line in text.splitlines() if "against" in line] == [
        "against peer: 5.00 ± 4.33 times the speed, in 25% of the memory"
    ]


def test_random_stretches_are_spread_and_apart(tiny_data):
    data = PackedData(tiny_data)
    rows = sorted(random_stretches(data, data.videos(Role.LABELED), [8] * 16, seed=0))
    assert [video for video, *_ in rows] == [f"v{n // 2}" for n in range(16)]
    assert [end - start for _, start, end in rows] == pytest.approx([8] * 16)
    assert all(first[2] <= second[1] for first, second in zip(rows[::2], rows[1::2], strict=True))


@pytest.mark.long
def test_every_case_runs(peer_checkout, shared_data, tmp_path):
    out = tmp_path / "figures.json"
    flags = ["--quick", "--peer", peer_checkout, "--data", shared_data, "--json", out]
    subprocess.run([sys.executable, "-m", "benchmarks", *flags], cwd=CHECKOUT, check=True)
    figures = json.loads(out.read_text())
    machine = Machine(**figures["machine"])
    assert [*figures["cases"]] == [case.name for case in CASES if not case.lacks(machine)]
    assert all(case["rate"] > 0 < case["peak_bytes"] for case in figures["cases"].values())
    assert all(0 < share < 1 for share in figures["cases"]["npl20/ours-fp32"]["shares"].values())
