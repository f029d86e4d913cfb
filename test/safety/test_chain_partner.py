"""The partner's torque on simulated chains. `pytest -s` prints the errors."""

import math

import numpy as np
import pytest
from pushed_chain import STEP, pushed, rmse, shaken, solo

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.signals.chain_partner import ChainPartnerEstimator
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.mechanism import MechanismSample
from mosaic_mr_ros.signals.partner_watch import MechanismWatch
from mosaic_mr_ros.signals.timeline import HeldSignal
from mosaic_mr_ros.world.presets import preset


def estimated(estimator, *motion):
    return np.array([estimator.update(*state, STEP) for state in zip(*motion, strict=True)])


@pytest.mark.parametrize(
    ("name", "joint", "torque"),
    [
        ("cart_pole", "cart", 2.0),
        ("cart_pole", "pole", 0.3),
        ("rotary", "pole", 0.002),
        ("acrobot", "shoulder", 0.5),
        ("arm", "elbow", 1.0),
        ("three_link_arm", "elbow", 1.0),
    ],
)
def test_a_push_is_found_on_its_joint_alone(name, joint, torque):
    *motion, truth = pushed(name, joint, torque)
    estimator, plant = ChainPartnerEstimator(solo(name)), preset(name)
    gain = plant.links[plant.driven[0]].gain  # the rotary pendulum's drive takes volts
    errors = rmse(gain * estimated(estimator, *motion), truth)
    print(f"{name}, {torque} on {joint}: RMSE {errors.round(5)}")
    assert errors[plant.names.index(joint)] < 0.05 * torque
    assert np.all(errors < 0.01 * gain * estimator.limits)


def test_noisy_sensors():
    *motion, truth = pushed("cart_pole", "cart", 2.0, position_noise=0.001, velocity_noise=0.02)
    errors = rmse(estimated(ChainPartnerEstimator(solo("cart_pole")), *motion), truth)
    print(f"cart_pole with noise: RMSE {errors.round(5)}")
    assert np.all(errors < [0.3, 0.05])


def test_a_known_load_is_not_taken_for_a_push():
    agent = solo("cart_pole").with_settings()
    bank, loaded = agent.state.forward, solo("cart_pole", payload=0.3).state.forward
    bank.fits[1], bank.modules["active"][1] = loaded.fits[0], True
    estimator = ChainPartnerEstimator(agent)
    payload = {"mass": [0.0, 0.3], "every": 1.5}
    motion = shaken("cart_pole", 3.0, seed=2, plugins=["payload"], payload=payload)
    after = round(2.0 / STEP)  # half a second after the change
    alone = estimated(ChainPartnerEstimator(solo("cart_pole")), *motion)[after:]
    assert np.abs(alone[:, 0]).max() > 0.5
    assert np.abs(estimated(estimator, *motion)[after:]).max() < 0.05
    assert estimator.responsibility[1] > 0.99


@pytest.mark.parametrize(
    ("gain", "every"),
    [(1, 1), (math.nan, 1), (3, 1), (1, 4)],
    ids=["effort", "none", "raw", "50 Hz"],
)
def test_efforts_are_believed_only_if_they_follow_the_commands(gain, every):
    agent = solo("arm")
    *motion, truth = pushed("arm", "elbow", 1.0)
    watch = MechanismWatch(ChainPartnerEstimator(agent), agent.mechanism)
    commands, estimates = [HeldSignal(), HeldSignal()], []
    for step, (positions, velocities, torques) in enumerate(zip(*motion, strict=True)):
        for signal, torque in zip(commands, torques, strict=True):
            signal.set(torque, step * STEP)
        now, states = (
            (step + 1) * STEP,
            zip(positions, velocities, torques * [1, gain], strict=True),
        )
        if step % every == 0:
            joints = tuple(JointSample(*state, now, now, 0, 1) for state in states)
            estimate = watch.estimate(MechanismSample(joints, now, now, 1), commands)
        estimates.append(estimate)
    assert watch.measured == (gain == 1) or every > 1
    assert np.all(rmse(estimates, truth) < 0.1)


def test_a_bad_state_gives_zero_until_a_window_has_passed():
    positions, *rest, truth = (each.copy() for each in pushed("cart_pole", "cart", 2.0))
    positions[230, 1] = math.nan
    estimates = estimated(ChainPartnerEstimator(solo("cart_pole")), positions, *rest)
    assert not estimates[230:250].any()
    assert estimates[270, 0] == pytest.approx(truth[260, 0], abs=0.1)


def test_refusals():
    blank = ChainPartnerEstimator(Agent(**solo("cart_pole").settings.model_dump()))
    assert not blank.ready
    with pytest.raises(InputError, match="2 positions, 2 velocities and 1 torques"):
        blank.update([0, 0], [0, 0], [0, 0], STEP)
    with pytest.raises(InputError, match="learnt for one joint"):
        ChainPartnerEstimator(Agent(torque_limit=1))
