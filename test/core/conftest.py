import pytest

from mosaic_mr_ros.studies.train import TrainSettings, train


@pytest.fixture(scope="session")
def _master():
    return train(TrainSettings())


@pytest.fixture
def trained(_master):
    """A fresh copy of an agent that knows the paper's four contexts."""
    return _master.with_settings()
