"""The damping after a deactivation, on mechanisms whose inertia it has had to find out."""

import numpy as np
import pytest
from mechanism_rig import NOISY, Rig, changed

from mosaic_mr_ros.safety.inertia import InertiaBound
from mosaic_mr_ros.safety.lowering import Lowering
from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.world.chain_world import ChainWorld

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


def inertias(plant, signals):
    """From 1.5 s of random steps."""
    world, random = ChainWorld(plant, rate=200, **signals), np.random.default_rng(0)
    bounds = {i: InertiaBound(plant.links[i].torque_limit) for i in plant.driven}
    for torques in (
        random.uniform(-0.15, 0.15, (15, len(bounds))).repeat(5, 0) * plant.torque_limits
    ):
        time, positions, velocities, _ = world.step(torques, PERIOD)
        for (i, bound), torque in zip(bounds.items(), torques, strict=True):
            bound.add(JointSample(positions[i], velocities[i], 0, time, time, 0, 0), torque, PERIOD)
    return [bound.inertia for bound in bounds.values()]


@pytest.mark.parametrize(
    "signals", [{}, {**NOISY, "delay": {"state": 0.04}}], ids=["exact", "late"]
)
@pytest.mark.parametrize("name", STARTS)
def test_it_comes_to_rest_and_the_motors_never_add_energy(name, signals):
    rig = Rig(ACROBOT if name == "acrobot" else name, **signals)
    rig.world.reset(*STARTS[name])
    rig.world.step(rig.gate.zero, 0.04)
    assert rig.run(0.005).gate.clear(rig.world.time) == ""
    settings = SupervisorSettings(**rig.limits, period=PERIOD, lowering_time=30)
    lowering, work = Lowering(settings, [], inertias(rig.plant, signals)), 0.0
    while (torques := lowering.torques(rig.gate.tracker.latest)) is not None:
        rig.gate.command(torques, rig.world.time)
        before, torques = rig.world.positions.copy(), rig.gate.update(rig.world.time)
        work += (rig.run(PERIOD).world.positions - before)[rig.plant.driven] @ torques
        assert work <= 1e-4
        assert not rig.gate.cause
    assert np.abs(rig.world.velocities).max() < 0.2
    assert name == "arm" or np.cos(rig.world.positions[-1]) > 0.99
