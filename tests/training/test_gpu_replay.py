"""A CUDA graph that cannot be recorded, with streams and graphs that are make-believe."""

from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest
import torch

from dist_sstal.training import gpu_replay, loop
from tests.helpers import logged

FAILURE = "CUDA error: operation not permitted when stream is capturing"


class Stream(nullcontext):
    def wait_stream(self, other):
        pass


@pytest.fixture(autouse=True)
def streams(monkeypatch):
    for name, fake in {"Stream": Stream, "current_stream": Stream, "CUDAGraph": object}.items():
        monkeypatch.setattr(torch.cuda, name, fake)


def test_a_run_goes_on_when_recording_fails(train, tiny_run, tmp_path, monkeypatch, capsys):
    @contextmanager
    def graph(*_, **__):
        raise torch.AcceleratorError(FAILURE)
        yield

    monkeypatch.setattr(torch.cuda, "graph", graph)
    monkeypatch.setattr(loop, "runner", lambda step, _: gpu_replay._Replaying(step))
    assert logged(train(tmp_path)) == logged(tiny_run)
    assert capsys.readouterr().err.count(f"Recording a CUDA graph failed ({FAILURE})") == 1


def test_the_gradients_of_a_failed_recording_are_dropped(monkeypatch):
    weight = torch.zeros((), requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=1)

    def step(slope):
        (weight * slope).backward()
        optimizer.step()
        optimizer.zero_grad()

    def graph(*_, **__):
        return mock.patch.object(optimizer, "step", side_effect=torch.AcceleratorError(FAILURE))

    monkeypatch.setattr(torch.cuda, "graph", graph)
    run = gpu_replay._Replaying(step)
    for slope in torch.tensor([1.0, 10, 100, 1000]):
        run(slope)
    assert weight.item() == -1111
