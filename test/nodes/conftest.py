import shutil

import pytest


@pytest.fixture(scope="session")
def trained_original(tmp_path_factory):
    from mosaic_mr_ros.studies import train

    path = tmp_path_factory.mktemp("trained") / "agent.npz"
    train.trained(seed=0).save(path)
    return path


@pytest.fixture
def trained(trained_original, tmp_path):
    """A checkpoint that knows the paper's four contexts, for a test to change."""
    return shutil.copy(trained_original, tmp_path / "agent.npz")
