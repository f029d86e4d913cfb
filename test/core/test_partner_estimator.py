import math

import numpy as np
import pytest

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind, step


def estimates(estimator, winds, pushes, dt):
    """While a plain PD law holds the rod near 40°."""
    angle, velocity, results = 0.7, 0.0, []
    estimator.update(angle, velocity, 0.0, dt)
    for wind, push in zip(winds, pushes, strict=True):
        torque = -8 - 30 * (angle - 0.7) - 5 * velocity
        angle, velocity = step(in_wind(Pendulum(), wind), angle, velocity, torque + push, dt, 0.0)
        results.append(estimator.update(angle, velocity, torque, dt))
    return np.array(results)


@pytest.mark.parametrize("dt", [0.05, 0.005])
def test_a_change_of_wind_is_not_taken_for_the_partner(trained, dt):
    steps = round(2 / dt)
    result = estimates(
        PartnerEstimator(trained), [0.0] * steps + [5.0] * steps, [0.5] * 2 * steps, dt
    )
    assert np.sqrt(np.mean((result[steps // 4 :] - 0.5) ** 2)) < 0.1


@pytest.mark.parametrize(("wind", "push"), [(0.0, 1.8), (5.0, -2.0)])
def test_a_lasting_push_never_turns_into_wind(trained, wind, push):
    """The other module would make each push smaller."""
    result = estimates(PartnerEstimator(trained), [wind] * 1220, [0.0] * 20 + [push] * 1200, 0.05)
    assert result[30:] == pytest.approx(push, abs=0.1)


def test_a_bad_state_gives_zero_and_is_forgotten(trained):
    estimator = PartnerEstimator(trained)
    estimates(estimator, [0.0] * 20, [1.0] * 20, 0.05)
    assert estimator.update(math.nan, 0.0, 0.0, 0.05) == 0
    assert estimates(estimator, [5.0] * 20, [-1.0] * 20, 0.05)[-1] == pytest.approx(-1, abs=0.05)


def test_it_is_not_ready_without_forward_modules():
    estimator = PartnerEstimator(Agent(torque_limit=15.0))
    assert not estimator.ready
    assert not estimates(estimator, [0.0] * 5, [1.0] * 5, 0.05).any()
