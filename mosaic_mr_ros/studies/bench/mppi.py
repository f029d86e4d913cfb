"""The planning peer: pytorch-mppi, told the true plant, wind and goal."""

import torch
from pytorch_mppi import MPPI

from mosaic_mr_ros.studies.bench.episodes import Player, Policy
from mosaic_mr_ros.world.environment import EnvironmentSettings
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind

# The best of 16 settings tried.
_SAMPLES = 1000
_HORIZON = 17  # ticks
_NOISE = 10.0  # Nm
_TEMPERATURE = 0.3


def player() -> Player:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return lambda start: _policy(start["wind"], start["goal"])


def _policy(wind: float, goal: float) -> Policy:
    task, plant = EnvironmentSettings.parse({}), in_wind(Pendulum(), wind)
    dt = task.period

    def move(state: torch.Tensor, torque: torch.Tensor) -> torch.Tensor:
        # A leapfrog step, in torch: four times cheaper for the peer than the plant's RK4.
        velocity = state[:, 1]
        angle = state[:, 0] + dt / 2 * velocity
        moment = plant.gravity * torch.sin(angle) - plant.damping * velocity + torque[:, 0]
        velocity = velocity + dt / plant.inertia * moment
        return torch.stack((angle + dt / 2 * velocity, velocity), dim=1)

    def cost(state: torch.Tensor, torque: torch.Tensor) -> torch.Tensor:
        return task.torque_cost / 2 * torque[:, 0] ** 2 - torch.cos(state[:, 0] - goal)

    planner = MPPI(
        move,
        cost,
        nx=2,
        noise_sigma=torch.tensor(_NOISE**2),
        num_samples=_SAMPLES,
        horizon=_HORIZON,
        lambda_=_TEMPERATURE,
        u_min=torch.tensor(-task.torque_limit),
        u_max=torch.tensor(task.torque_limit),
    )
    return lambda observation: planner.command(torch.tensor(observation[:2]).float()).item()
