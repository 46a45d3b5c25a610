import os
from pathlib import Path

import pytest
import torch


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def peer_checkout():
    if "SSTAL_PEER" not in os.environ:
        pytest.skip("needs ActionFormer: set SSTAL_PEER to a checkout with its NMS built")
    return Path(os.environ["SSTAL_PEER"]).resolve()
