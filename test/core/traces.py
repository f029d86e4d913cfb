"""Runs whose torques were recorded with the first release. They use only what its manual shows."""

import math

import numpy as np

from mosaic_mr_ros import Agent
from mosaic_mr_ros.world.pendulum import Pendulum, step

PAPER = ("paper", "flat", "mmrl", "cdrl-4", "cdrl-16")
# Settings, trials of 10 s, and the plant's delay in ticks.
RUNS = {
    "default": ({"torque_limit": 15.0}, 6, 0),
    "default-travel": ({"torque_limit": 15.0, "max_speed": 6.0, "travel": (-1.5, 4.0)}, 1, 0),
    "default-delay": ({"torque_limit": 12.0, "period": 0.02, "seed": 5}, 4, 2),
    **{method: ({"torque_limit": 15.0, "method": method}, 30, 0) for method in PAPER},
    "cmrl": ({"torque_limit": 5.0, "method": "cmrl"}, 8, 0),
    "cmrl-weighted": ({"torque_limit": 5.0, "method": "cmrl-weighted"}, 8, 0),
}
KEPT = 400  # torques, from the end of a run


def drive(agent, trials, delay=0, learn=True):
    """The last torques of trials in which goal and wind take turns, read by an encoder."""
    period, torques = agent.settings.period, []
    for trial in range(trials):
        plant, goal = Pendulum(gravity=9.81 + 5 * (trial // 2 % 2)), (-1.0) ** trial
        angle, velocity, sent = 2.6 + 0.2 * (trial % 5), 0.0, [0.0] * delay
        push = 0.5 * agent.settings.partnered
        agent.reset()
        for _ in range(round(10 / period)):
            seen = round(angle * 1024) / 1024, round(velocity * 1024) / 1024
            sent.append(agent.act(*seen, math.cos(seen[0] - goal), external_torque=push))
            if learn:
                agent.learn()
            angle, velocity = step(plant, angle, velocity, sent[-1 - delay] + push, period, 0.0)
        torques += sent
    return np.array(torques[-KEPT:])


def fresh(name):
    settings, trials, delay = RUNS[name]
    agent = Agent(**settings)
    return agent, drive(agent, trials, delay)


def after_loading(path):
    """The torques of the frozen agent, and of one that goes on learning."""
    return np.array([drive(Agent.load(path), 4, learn=learn) for learn in (False, True)])
