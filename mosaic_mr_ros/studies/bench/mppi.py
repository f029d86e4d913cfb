"""The planning peer: pytorch-mppi, told the true plant, wind and goal."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from pytorch_mppi import MPPI

from mosaic_mr_ros.studies.bench.episodes import Player, Policy
from mosaic_mr_ros.world.chain_task import CENTRING, Task
from mosaic_mr_ros.world.environment import EnvironmentSettings
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind

type Batched = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of states and commands


class Tuning(NamedTuple):
    samples: int
    horizon: int  # ticks
    noise: float  # Nm or N
    temperature: float


_PENDULUM = Tuning(1000, 17, 10.0, 0.3)  # the best of 16 settings tried
_CART_POLE = Tuning(1000, 18, 3.0, 0.1)  # the best of 12
_PAST_LIMIT = 10.0  # cost of a tick past a limit, which ends a trial: five times that of hanging


def _seed() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)


def _planner(move: Batched, cost: Batched, states: int, limit: float, tuning: Tuning) -> Policy:
    planner = MPPI(
        move,
        cost,
        nx=states,
        noise_sigma=torch.tensor(tuning.noise**2),
        num_samples=tuning.samples,
        horizon=tuning.horizon,
        lambda_=tuning.temperature,
        u_min=torch.tensor(-limit),
        u_max=torch.tensor(limit),
    )
    return lambda observation: planner.command(torch.tensor(observation[:states]).float()).item()


def player() -> Player:
    _seed()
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

    return _planner(move, cost, 2, task.torque_limit, _PENDULUM)


def cart_pole_player(task: Task, tuning: Tuning = _CART_POLE) -> Player:
    """For the first goal of a cart-pole's task."""
    _seed()
    (cart, pole), dt = task.plant.links, task.plant.period
    total, moment = cart.mass + pole.mass, -pole.mass * pole.centre[2]
    inertia = pole.inertia[1] + pole.mass * pole.centre[2] ** 2
    [limit], [force_cost] = task.plant.torque_limits.tolist(), task.torque_costs.tolist()
    _, end = task.joints[cart.name]["travel"]
    bounds = torch.tensor([end, torch.inf, cart.max_speed, pole.max_speed])

    def rate(state: torch.Tensor, force: torch.Tensor) -> torch.Tensor:
        _, angle, speed, spin = state.unbind(1)
        lever, coupling = moment * torch.sin(angle), moment * torch.cos(angle)
        push, weight = (
            force[:, 0] - cart.damping * speed + lever * spin**2,
            -task.plant.gravity * lever,
        )
        along = (inertia * push - coupling * weight) / (total * inertia - coupling**2)
        return torch.stack((speed, spin, along, (weight - coupling * along) / inertia), dim=1)

    def move(state: torch.Tensor, force: torch.Tensor) -> torch.Tensor:
        # One midpoint step: far cheaper for the peer than the plant's ten of RK4.
        return state + dt * rate(state + dt / 2 * rate(state, force), force)

    def cost(state: torch.Tensor, force: torch.Tensor) -> torch.Tensor:
        own = torch.cos(state[:, 1]) + CENTRING * state[:, 0] ** 2
        outside = (state.abs() > bounds).any(dim=1)
        return own + force_cost / 2 * force[:, 0] ** 2 + _PAST_LIMIT * outside

    return lambda _: _planner(move, cost, 4, limit, tuning)
