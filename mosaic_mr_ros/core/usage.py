"""The RL modules' prior from how often each served each (reward, forward) pair."""

import math

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Array

NEGLIGIBLE = 0.01  # a responsibility below this is not worth a term


@kernel
def set_usage_prior(
    usage: Array, reward: Array, forward: Array, control: Array, least_share: float
) -> None:
    """Equation C.4, with each pair's counts as shares, so that a common pair drowns no rare one.

    Every module is granted `least_share`, or an unused one could never be chosen.
    """
    for module in control:
        module.log_prior = least_share
    for i in range(len(reward)):
        if reward[i].responsibility > NEGLIGIBLE:
            for j in range(len(forward)):
                if forward[j].responsibility > NEGLIGIBLE:
                    total = 1e-9
                    for k in range(len(control)):
                        total += usage[i, j, k]
                    weight = reward[i].responsibility * forward[j].responsibility / total
                    for k in range(len(control)):
                        control[k].log_prior += weight * usage[i, j, k]
    for module in control:
        module.log_prior = math.log(module.log_prior) if module.active else 0.0


@kernel
def count_usage(usage: Array, reward: Array, forward: Array, control: Array, dt: float) -> None:
    """Equation C.3."""
    for i in range(len(reward)):
        if reward[i].responsibility > NEGLIGIBLE:
            for j in range(len(forward)):
                if forward[j].responsibility > NEGLIGIBLE:
                    time = reward[i].responsibility * forward[j].responsibility * dt
                    for k in range(len(control)):
                        usage[i, j, k] += time * control[k].responsibility
