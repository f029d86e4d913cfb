import pytest

from mosaic_mr_ros.studies.train import TrainSettings, train


@pytest.fixture(scope="session")
def trained():
    """An agent that knows the paper's four contexts. Copy it before it runs."""
    return train(TrainSettings())
