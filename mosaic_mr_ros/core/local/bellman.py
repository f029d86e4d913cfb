"""The TD error and the greedy torque in continuous time (Doya, 2000)."""

from typing import NamedTuple

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.ngnet import Surface
from mosaic_mr_ros.core.state import Record


class Forecast(NamedTuple):
    """What reward and forward models, single or weighted, predict at one state."""

    reward: float  # the state's part
    velocity: float
    acceleration: float  # without the agent's torque
    gain: float  # acceleration for each Nm


@kernel
def greedy_torque(limits: Record, forecast: Forecast, value: Surface) -> float:
    """Equation 2.12 for the cost ½·c·T²: B·(∂V/∂ω) / c, within the limit, Nm."""
    torque = forecast.gain * value.by_speed / max(limits.torque_cost, 1e-12)
    return min(max(torque, -limits.torque_limit), limits.torque_limit)


@kernel
def td_error(
    limits: Record, forecast: Forecast, value: Surface, torque: float, horizon: float
) -> float:
    """Equation B.5 under `torque`; `horizon` is τ, s."""
    reward = forecast.reward - 0.5 * limits.torque_cost * torque * torque
    acceleration = forecast.acceleration + forecast.gain * torque
    change = value.by_angle * forecast.velocity + value.by_speed * acceleration
    return reward - value.value / horizon + change
