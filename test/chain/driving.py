"""The loop that the tests of several joints share."""

import numpy as np

from mosaic_mr_ros import Agent
from mosaic_mr_ros.world.chain_rollout import roll_out
from mosaic_mr_ros.world.chain_task import height


def agent_for(task, **settings):
    return Agent(**{"joints": task.joints, "period": task.plant.period, **settings})


def drive(agent, world, reward, duration, learn=True):
    def policy(reading):
        command = agent.act(reading.positions, reading.velocities, reward(reading.positions))
        if learn:
            agent.learn()
        return command

    return roll_out(world, policy, duration)


def ends_up(task, trace):
    """Whether the tip is near its highest through the last second."""
    return all(height(task, row) > 0.9 for row in trace.positions[-round(1 / trace.dt) :])


def leader(agent, bank):
    return int(np.argmax(getattr(agent.responsibilities, bank)))
