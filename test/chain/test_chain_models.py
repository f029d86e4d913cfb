"""The lanes, and what is computed in them, against NumPy and the true plant."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.reward import evaluate
from mosaic_mr_ros.core.chain.riccati import linearise
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.lanes import WIDTH, block, sine_cosine, solve
from mosaic_mr_ros.core.state import layout, record
from mosaic_mr_ros.world.chain_world import ChainWorld

QUICK = settings(max_examples=20, derandomize=True, deadline=None)
SEEDS = st.integers(0, 2**32)
WORK = layout(state=(float, (6, WIDTH)), other=(float, (6, WIDTH)), matrix=(float, (6, 9, WIDTH)))


@kernel
def _sines_and_system(work):
    block(work.other)[0], block(work.other)[1] = sine_cosine(block(work.state)[0])
    solve(block(work.matrix), 3, 2, (0.0, 0.0, 0.0))


@kernel
def _reward(model, work):
    block(work.matrix)[0, 0] = evaluate(model, block(work.state), block(work.other))


@kernel
def _step(chain, model, work, dt):
    linearise(chain, model, block(work.state), block(work.other), dt, block(work.matrix))
    advance(chain, model, block(work.state), block(work.other), dt)


@QUICK
@given(SEEDS)
def test_each_lane_has_its_own_sine_and_solution(seed):
    random, work = np.random.default_rng(seed), record(WORK)
    angles, root, sides = (
        random.uniform(-99, 99, WIDTH),
        random.normal(size=(WIDTH, 3, 3)),
        random.normal(size=(WIDTH, 3, 2)),
    )
    systems = root @ root.transpose(0, 2, 1) + np.eye(3)
    work["state"][0], work["matrix"][:3, :5] = (
        angles,
        np.moveaxis(np.dstack([systems, sides]), 0, -1),
    )
    _sines_and_system(work)
    assert work["other"][:2] == pytest.approx(np.array([np.sin(angles), np.cos(angles)]), abs=1e-7)
    assert np.moveaxis(work["matrix"][:3, 3:5], -1, 0) == pytest.approx(
        np.linalg.solve(systems, sides)
    )


@QUICK
@given(SEEDS)
def test_the_reward_s_slopes_are_its_differences(_balancing, seed):
    random, work = np.random.default_rng(seed), record(WORK)
    model = _balancing[0].with_settings().state.reward.model
    model["weights"] = random.normal(size=model["weights"].shape)
    work["state"][:4] = random.uniform(-2, 2, (4, 1)) + 1e-6 * np.eye(4, WIDTH, 1)
    _reward(model, work)
    values = work["matrix"][0, 0]
    assert work["other"][:4, 0] == pytest.approx((values[1:5] - values[0]) / 1e-6, abs=1e-3)


@QUICK
@given(SEEDS)
def test_the_learnt_step_is_the_plant_s_and_has_that_jacobian(_balancing, cart_pole, seed):
    random, work, state = np.random.default_rng(seed), record(WORK), _balancing[0].state
    start, world = random.uniform(-1, 1, 5) * (1, 3, 2, 5, 1), ChainWorld(cart_pole.plant)
    units = np.tile(state.chain["unit"][:2], 2)
    nudged = start[:, None] + 1e-5 * np.eye(5, WIDTH, 1)
    work["state"][:4], work["other"][0] = nudged[:4], nudged[4]
    _step(state.chain, state.forward.model, work, 0.002)
    world.reset(*(start[:4] * units).reshape(2, 2))
    world.step([10 * start[4]], 0.002)
    ends, true = work["state"][:4], np.r_[world.positions, world.velocities] / units
    assert ends[2:, 0] - start[2:4] == pytest.approx(true[2:] - start[2:4], rel=0.1, abs=2e-3)
    assert work["matrix"][:4, :5, 0] == pytest.approx((ends[:, 1:6] - ends[:, :1]) / 1e-5, abs=5e-3)
