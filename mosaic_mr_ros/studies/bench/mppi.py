"""The planning peer: pytorch-mppi, told the true plant, wind and goal."""

from typing import NamedTuple

import torch
from pytorch_mppi import MPPI

from mosaic_mr_ros.studies.bench.episodes import Player, Policy
from mosaic_mr_ros.world.environment import EnvironmentSettings
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind


class Tuning(NamedTuple):
    """The defaults are the best of 16 settings tried."""

    samples: int = 1000
    horizon: int = 17  # ticks
    noise: float = 10.0  # Nm
    temperature: float = 0.3


def player(tuning: Tuning) -> Player:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    return lambda start: _policy(tuning, start["wind"], start["goal"])


def _policy(tuning: Tuning, wind: float, goal: float) -> Policy:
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
        noise_sigma=torch.tensor(tuning.noise**2),
        num_samples=tuning.samples,
        horizon=tuning.horizon,
        lambda_=tuning.temperature,
        u_min=torch.tensor(-task.torque_limit),
        u_max=torch.tensor(task.torque_limit),
    )
    return lambda observation: planner.command(torch.tensor(observation[:2]).float()).item()
