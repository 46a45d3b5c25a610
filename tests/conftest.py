import os
from pathlib import Path

import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["WANDB_MODE"] = "offline"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def shared_data():
    if "SSTAL_DATA" not in os.environ:
        pytest.skip("needs real data: set SSTAL_DATA to its folder")
    return Path(os.environ["SSTAL_DATA"]).resolve()
