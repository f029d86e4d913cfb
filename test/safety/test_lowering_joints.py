"""The damping after a deactivation, by models that were learnt near the hanging pose."""

import numpy as np
import pytest
from mechanism_rig import NOISY, Rig, changed
from pushed_chain import solo

from mosaic_mr_ros.core.chain.statics import Statics
from mosaic_mr_ros.safety.damping import ChainDamping
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.settings import SupervisorSettings

PERIOD = 0.02
# Its elbow barely feels the slow swing of both links, which only a bearing's friction ends.
ACROBOT = changed("acrobot", shoulder={"damping": 0.05})
# Positions and velocities at the deactivation.
STARTS = {
    "cart_pole": ([0.5, 3.1], [1, 0]),
    "rotary": ([0, 3.1], [0, 0]),
    "pendubot": ([3.1, 0], [0, 0]),
    "acrobot": ([3.1, 0], [0, 0]),
    "arm": ([0.8, 1.5], [1, -1]),
    "three_link_arm": ([1, 0.3, 0.3], [0, 0, 0]),
}


def lower(name, start, signals=NOISY, model=None, powered=1):
    """After each tick: the rig, the lowering, and the work that the motors have done."""
    rig = Rig(ACROBOT if name == "acrobot" else name, step=PERIOD, **signals)
    rig.world.reset(*start)
    rig.world.step(rig.gate.zero, 0.04)
    assert rig.run(PERIOD).gate.clear(rig.world.time) == ""
    settings = SupervisorSettings(**rig.limits, period=PERIOD, lowering_time=30)
    damping = ChainDamping(settings, Statics((model or solo(name)).state))
    lowering, work, rig.powered = Lowering(settings, damping), 0.0, powered * rig.powered
    while (torques := lowering.torques(rig.gate.tracker.latest)) is not None:
        rig.gate.command(torques, rig.world.time)
        before, torques = rig.world.positions.copy(), rig.gate.update(rig.world.time)
        work += (rig.run(PERIOD).world.positions - before)[rig.plant.driven] @ torques
        assert not rig.gate.cause
        yield rig, lowering, work


@pytest.mark.parametrize(
    "signals", [{}, {**NOISY, "delay": {"state": 0.04}}], ids=["exact", "late"]
)
@pytest.mark.parametrize("name", STARTS)
def test_it_comes_to_rest_and_the_motors_never_add_energy(name, signals):
    for rig, lowering, work in lower(name, STARTS[name], signals):  # noqa: B007
        assert work <= 1e-4
        assert not lowering.gains_energy
    assert np.abs(rig.world.velocities).max() < 0.2
    assert name == "arm" or np.cos(rig.world.positions[-1]) > 0.99


@pytest.mark.parametrize("payload", [0.0, 0.1], ids=["as learnt", "lighter"])
def test_a_raised_arm_comes_down_slowly(payload):
    model, start = solo("three_link_arm", payload), ([2.3, 0.3, -0.4], [0, 0, 0])
    for rig, lowering, work in lower("three_link_arm", start, model=model):
        assert work <= 1e-4
        assert not lowering.gains_energy
        assert abs(rig.world.velocities[0]) < 2.5  # falling, it passes its max_speed of 8
    assert np.abs(rig.world.positions).max() < 0.1


@pytest.mark.parametrize("name", ["cart_pole", "pendubot"])
def test_a_motor_with_the_wrong_sign_shows_before_a_limit_is_reached(name):
    balanced = STARTS[name][0], [0, 0]
    assert any(lowering.gains_energy for _, lowering, _ in lower(name, balanced, powered=-1))
