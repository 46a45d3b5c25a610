"""Choosing the device, with GPUs that are make-believe."""

import functools
import warnings

import pytest
import torch

from dist_sstal.cluster import device
from dist_sstal.cluster.device import CPU, choose_device, current_device, settle_device
from dist_sstal.errors import UserError, tell
from tests.cluster.gpus import NO_KERNEL, OLD_DRIVER, show_gpus


@pytest.fixture
def gpus(monkeypatch):
    """Show GPUs to a process that has not looked yet."""
    monkeypatch.setattr(device, "_training_device", None)
    monkeypatch.setattr(device, "_try_gpu", functools.cache(device._try_gpu.__wrapped__))
    monkeypatch.setattr(device, "_tell_once", functools.cache(tell))
    with torch.backends.cudnn.flags(allow_tf32=True):
        yield functools.partial(show_gpus, monkeypatch.setattr)


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"start_error": OLD_DRIVER}, r"GPU 0 cannot .* too old \(found version 12020\).*cu126"),
        ({"name": "Tesla V100", "kernel_error": NO_KERNEL}, "Tesla V100.*no kernel image.*cu126"),
        ({"kernel_error": "CUDA error: out of memory"}, "H100.*memory.*CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_named_with_the_fix(gpus, capsys, fault, told):
    gpus(**fault)
    for asked in ("auto", "cuda"):
        with pytest.raises(UserError, match=f"{told}.*--device cpu"):
            settle_device(asked)
    assert [choose_device(), choose_device()] == [CPU, CPU]  # as predict and extract do
    assert capsys.readouterr().err.count("the CPU is used") == 1
    assert settle_device("cpu") == CPU


def test_a_driver_of_which_torch_only_warns_is_named(gpus, monkeypatch):
    def count():
        warnings.warn(f"CUDA initialization: {OLD_DRIVER}", stacklevel=1)
        return 0

    monkeypatch.setattr(torch.cuda, "device_count", count)
    with pytest.raises(UserError, match="too old"):
        settle_device("auto")


def test_the_device_is_decided_once(gpus, monkeypatch):
    gpus(count=0)
    with pytest.raises(UserError, match="--device cuda needs a GPU"):
        settle_device("cuda")
    assert settle_device("auto") == CPU
    gpus(count=1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert current_device() == settle_device("auto") == CPU
    with pytest.raises(UserError, match="Start a new process"):
        settle_device("cuda")


def test_cpu_is_honoured_beside_a_sound_gpu(gpus):
    gpus()
    assert settle_device("cpu") == current_device() == CPU


@pytest.mark.parametrize(("shown", "index"), [(4, 3), (1, 0)])
def test_a_rank_takes_its_own_gpu_and_no_tf32(gpus, monkeypatch, shown, index):
    gpus(count=shown)
    for name, value in {"RANK": "7", "WORLD_SIZE": "8", "LOCAL_RANK": "3"}.items():
        monkeypatch.setenv(name, value)
    assert settle_device("auto") == torch.device("cuda", index)
    assert not torch.backends.cudnn.allow_tf32 and not torch.backends.cuda.matmul.allow_tf32
