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


@pytest.fixture(scope="session")
def peer_checkout():
    if "SSTAL_PEER" not in os.environ:
        pytest.skip("needs ActionFormer: set SSTAL_PEER to a checkout with its NMS built")
    return Path(os.environ["SSTAL_PEER"]).resolve()


@pytest.fixture(scope="session")
def tiny_data(tmp_path_factory):
    from tests.helpers import pack_videos, tiny_videos

    return pack_videos(tmp_path_factory.mktemp("tiny") / "data", tiny_videos(), shard_bytes=60_000)


@pytest.fixture(scope="session")
def tiny(tiny_data):
    """The settings of a tiny run."""
    from tests.helpers import TINY

    return TINY | {"data": tiny_data, "labeled": 0.4}


@pytest.fixture(scope="session")
def train(tiny_data):
    """Train a tiny run in this process, through the command line."""
    from dist_sstal.cli import main
    from tests.helpers import TINY, flags

    def train(out, settings=()):
        given = TINY | {"data": tiny_data, "labeled": 0.4, "out": out} | dict(settings)
        main(["train", *flags(given)])
        return out

    return train


@pytest.fixture(scope="session")
def tiny_run(train, tmp_path_factory):
    """A finished run. Copy it before changing it."""
    return train(tmp_path_factory.mktemp("tiny") / "run")


@pytest.fixture
def refusal(capsys):
    """Call something that must exit 2 without a traceback, and return its message."""

    def refusal(call, *arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            call(*arguments)
        assert stop.value.code == 2
        return capsys.readouterr().err.splitlines()[-1]

    return refusal


@pytest.fixture(scope="session")
def tiny_crossval(tiny_data, tmp_path_factory):
    """A finished cross-validation of two folds. Copy it before changing it."""
    from dist_sstal import crossval
    from tests.helpers import TINY

    out = tmp_path_factory.mktemp("tiny") / "folds"
    crossval(out, data=tiny_data, folds=2, labeled=0.75, settings=TINY)
    return out
