import pytest

from mosaic_mr_ros.studies import train


@pytest.fixture(scope="session")
def trained():
    """An agent that knows the paper's four contexts. Copy it before it runs."""
    return train.trained(seed=0)
