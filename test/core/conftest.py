import pytest

from mosaic_mr_ros.studies import train


@pytest.fixture
def trained():
    """A fresh copy of an agent that knows the paper's four contexts."""
    return train.trained(seed=0)
