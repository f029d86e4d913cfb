import math

import numpy as np
import pytest

from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.safety.joint import Sample
from mosaic_mr_ros.safety.partner_watch import PartnerWatch
from mosaic_mr_ros.safety.timeline import HeldSignal
from mosaic_mr_ros.studies.train import TrainSettings, train
from mosaic_mr_ros.world.world import World


@pytest.fixture(scope="module")
def agent():
    return train(TrainSettings(winds=(0,), rounds=1))


@pytest.mark.parametrize(
    ("effort", "every", "lost"),
    [(None, 1, 0), (None, 1, 0.1), (math.nan, 1, 0), (0.0, 1, 0), (None, 10, 0)],
    ids=["measured", "lost states", "no effort", "zeros for effort", "20 Hz"],
)
def test_a_steady_push_is_found_under_a_stepping_torque(agent, effort, every, lost):
    watch, commands = PartnerWatch(PartnerEstimator(agent), agent.settings), HeldSignal()
    world, random, estimates = World(plugins=[]), np.random.default_rng(0), []
    for step in range(1000):
        if step % 10 == 3:
            commands.set(random.uniform(-5, 5), world.time)
        now, angle, velocity, _ = world.step(commands.value + 1.0, 0.005)
        if step % every == 0 and random.random() >= lost:
            reported = commands.value if effort is None else effort
            estimates.append(
                watch.update(Sample(angle, velocity, reported, now, now, 0, 1), commands)
            )
    errors = np.array(estimates[len(estimates) // 10 :]) - 1
    assert math.sqrt(np.mean(errors**2)) < 0.15


def test_a_stalling_computer_does_not_pass_for_a_slow_driver(agent):
    watch, commands = PartnerWatch(PartnerEstimator(agent), agent.settings), HeldSignal()
    commands.set(1.0, 0.0)
    for now in np.cumsum([0.005] * 50 + [0.1] * 20):
        watch.update(Sample(math.pi, 0.0, 1.0, now, now, 0, 1), commands)
    assert watch.measured
