import functools
import subprocess

import pytest

from tests.cluster.ranks import finish


@pytest.fixture(scope="session")
def undisturbed(tiny, tmp_path_factory):
    """A finished run on two ranks, made once for each choice of settings."""

    @functools.cache
    def undisturbed(**settings):
        out = tmp_path_factory.mktemp("undisturbed")
        finish(2, tiny | settings | {"out": out})
        return out

    return undisturbed


@pytest.fixture(scope="session")
def namespaces():
    if subprocess.run("unshare --net --mount true", shell=True, capture_output=True).returncode:
        pytest.skip("needs root, to make namespaces")
