import pytest
import torch

from dist_sstal.cluster import threads

LIGHT, HEAVY = 4 * 256 * 64**2, 2 * 2304 * 512**2  # the default model, and THUMOS14's


@pytest.mark.parametrize(
    ("cores", "environment", "work", "expected"),
    [
        (1, {}, LIGHT, [1]),
        (2, {}, LIGHT, [1]),
        (64, {}, LIGHT, [4]),
        (2, {}, HEAVY, [2]),
        (64, {"SLURM_CPUS_ON_NODE": "12", "LOCAL_SIZE": "2"}, HEAVY, [6]),
        (2, {"LOCAL_SIZE": "4"}, HEAVY, [1]),
        (64, {"OMP_NUM_THREADS": "3"}, LIGHT, []),
    ],
)
def test_threads_follow_the_cores_and_the_work(monkeypatch, cores, environment, work, expected):
    chosen = []
    monkeypatch.setattr(threads.os, "environ", environment)
    monkeypatch.setattr(threads, "_own_cores", threads._own_cores.__wrapped__)
    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    monkeypatch.setattr(torch, "set_num_threads", chosen.append)
    threads.choose_threads(work)
    assert chosen == expected
