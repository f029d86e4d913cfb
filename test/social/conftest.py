import copy

import pytest

from mosaic_mr_ros.studies.train import TrainSettings, train
from mosaic_mr_ros.world.laws import GOAL


@pytest.fixture(scope="session")
def three_goals():
    return train(TrainSettings(goals=(GOAL, -GOAL, 0.0), rounds=2))


@pytest.fixture
def agent(three_goals):
    """An agent that knows calm and wind, and the goals -60°, 0 and 60°."""
    return copy.copy(three_goals)
