"""The RL modules' responsibilities: the only thing in which the baselines differ."""

import math

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.paper.layout import NONE
from mosaic_mr_ros.core.responsibility import update_responsibilities
from mosaic_mr_ros.core.state import Array, Record
from mosaic_mr_ros.core.usage import set_usage_prior

_LEAST_SHARE = 1e-3
_FLOOR = 50.0  # nats


@kernel
def select_by_td_error(
    tuning: Record,
    usage: Array,
    reward: Array,
    forward: Array,
    control: Array,
    reward_size: float,
    dt: float,
) -> None:
    """Equations 2.7 and 2.8 under the temporal prior of C.1, C.2 and the usage prior of C.4."""
    set_usage_prior(usage, reward, forward, control, _LEAST_SHARE)
    for module in control:
        fit = -0.5 * (module.td_error / reward_size) ** 2 / tuning.td_variance
        module.log_likelihood = fit * dt
        module.log_prior *= tuning.usage_power
        module.log_prior += fit * (1 - dt) * tuning.present_weight
    update_responsibilities(control, tuning.td_memory**dt, _FLOOR)


@kernel
def select_by_ties(learners: Array, reward: Array, forward: Array, control: Array) -> None:
    """Flat RL, MMRL and CD-RL: by the summed errors of the models that a module is tied to."""
    for k in range(len(control)):
        i, j = learners[k].reward, learners[k].forward
        share = 1.0 if i == NONE else reward[i].responsibility
        share *= 1.0 if j == NONE else forward[j].responsibility
        control[k].log_likelihood = math.log(share + 1e-300)
    update_responsibilities(control, 0.0, _FLOOR)
