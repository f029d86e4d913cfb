import pytest
from driving import agent_for, drive

from mosaic_mr_ros.world.chain_task import preset_task
from mosaic_mr_ros.world.chain_world import ChainWorld


@pytest.fixture(scope="session")
def cart_pole():
    return preset_task("cart_pole")


@pytest.fixture(scope="session")
def _balancing(cart_pole):
    agent, world = agent_for(cart_pole), ChainWorld(cart_pole.plant)
    drive(agent, world, cart_pole.reward, 7.0)
    return agent, world


@pytest.fixture
def balancing(_balancing, cart_pole):
    """An agent that has swung the cart-pole up, and the world in which it holds it."""
    agent, world = _balancing
    copy = ChainWorld(
        cart_pole.plant, plugins=["push"], push={"joint": "pole", "torque": 0, "duration": 1e3}
    )
    copy.reset(world.positions, world.velocities)
    return agent.with_settings(), copy
