"""The NGNet's gradient, and the greedy torque and TD error that rest on it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.control.lattice import Surface, locate_tangent, make_lattice, surface, value
from mosaic_mr_ros.core.mechanism import LIMITS
from mosaic_mr_ros.core.published.local import Forecast
from mosaic_mr_ros.core.published.paper_values import greedy_torque, td_error
from mosaic_mr_ros.core.state import record

quick = settings(derandomize=True, deadline=None, max_examples=50)


@quick
@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.5]), st.sampled_from([0.6, 0.8]))
def test_the_gradient_matches_finite_differences(seed, warp, width):
    random = np.random.default_rng(seed)
    lattice, values = make_lattice(15, 13, 12.0, width, warp), random.normal(size=(1, 15, 13))
    state, step = random.uniform(-11, 11, 2), 1e-6
    slopes = [
        (value(lattice, values, 0, *(state + move)) - value(lattice, values, 0, *(state - move)))
        / (2 * step)
        for move in step * np.eye(2)
    ]
    found = surface(values, 0, locate_tangent(lattice, *state))
    assert found == pytest.approx((value(lattice, values, 0, *state), *slopes), abs=1e-5)


@quick
@given(st.floats(-0.2, 0.2), st.floats(-3, 3), st.sampled_from([0.0, 0.005]))
def test_the_greedy_torque_maximises_the_td_error(slope, gain, cost):
    limits = record(LIMITS, torque_limit=15.0, torque_cost=cost)
    forecast, here = Forecast(0.3, 1.0, -2.0, gain), Surface(0.5, 0.1, slope)
    torque = greedy_torque(limits, forecast, here)
    others = [td_error(limits, forecast, here, other, 1.0) for other in np.linspace(-15, 15, 31)]
    assert abs(torque) <= 15
    assert td_error(limits, forecast, here, torque, 1.0) >= max(others) - 1e-9


def test_the_td_error_is_equation_b5():
    limits = record(LIMITS, torque_limit=15.0, torque_cost=0.005)
    error = td_error(limits, Forecast(0.3, 1.0, -2.0, 0.5), Surface(0.5, 0.1, 0.02), 10.0, 2.0)
    assert error == pytest.approx(0.3 - 0.25 - 0.5 / 2 + 0.1 * 1.0 + 0.02 * (-2 + 5))
