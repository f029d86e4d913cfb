"""The yardstick for the arm in a curl field: a regulator that is told the arm, field and goal."""

import numpy as np
from scipy.linalg import expm, solve_discrete_are

from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world import chain
from mosaic_mr_ros.world.chain_rollout import Policy
from mosaic_mr_ros.world.chain_task import Task
from mosaic_mr_ros.world.plugin import ChainReading

_NUDGE = 1e-6  # of a finite difference


def informed(task: Task, load: chain.Load, goal: int) -> Policy:
    """LQR for the task's own reward and torque cost, solved anew at each state.

    It is for a horizontal arm with every joint driven, and has the agent's period and limits.
    """
    plant, count = task.plant, len(task.plant.links)
    nudges, costs = _NUDGE * np.eye(count), np.diag(task.torque_costs / 2)

    def policy(reading: ChainReading) -> Array:
        positions, velocities = reading.positions, reading.velocities
        tip = plant.tip_at(positions)
        jacobian = np.transpose([plant.tip_at(positions + d) - tip for d in nudges]) / _NUDGE
        # The torques are quadratic in the velocities, so their slope at half of them is exact.
        terms, *nudged = (
            chain.equations(plant.records, load, positions, velocities / 2 + d)
            for d in (np.zeros(count), *nudges)
        )
        drag = np.transpose([(each - terms)[:, -1] for each in nudged]) / _NUDGE
        inverse = np.linalg.inv(terms[:, :-1])
        # The rates of the positions, the velocities and the held command.
        rates = np.zeros((3 * count, 3 * count))
        rates[:count, count:-count] = np.eye(count)
        rates[count:-count, count:] = np.hstack([-inverse @ drag, inverse])
        motion, drive = np.hsplit(expm(rates * plant.period)[:-count], [2 * count])
        weights = np.zeros((2 * count, 2 * count))
        weights[:count, :count] = jacobian.T @ jacobian
        value = solve_discrete_are(motion, drive, weights, costs)
        gain = np.linalg.solve(costs + drive.T @ value @ drive, drive.T @ value @ motion)
        error = np.linalg.lstsq(jacobian, tip - task.targets[goal], rcond=None)[0]
        return -gain @ np.concatenate([error, velocities])

    return policy
