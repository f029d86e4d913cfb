"""Nothing that the controller does in a tick may wait for a kernel."""

import subprocess
import sys
from pathlib import Path

SCRIPT = """
from closed_loop import Loop
from numba.core.event import install_recorder
from mosaic_mr_ros import Agent
from mosaic_mr_ros.world.world import World

agent = Agent(torque_limit=15)
agent.warm_up()
World().step(0.0, 0.005)  # the plant has a kernel of its own
with install_recorder("numba:compiler_lock") as loaded:
    loop = Loop(agent=agent).run(6)
    assert agent.resting_angle and agent.has_learnt_since(Agent(torque_limit=15).snapshot())
    loop.supervisor.lower()
    loop.run(6).arm()
    loop.run(3).powered = 0
    assert loop.time_to_stop() < 3
assert not loaded.buffer
"""


def test_no_kernel_is_compiled_or_loaded_after_the_warm_up():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True, cwd=Path(__file__).parent)
