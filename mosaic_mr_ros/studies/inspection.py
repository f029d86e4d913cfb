"""`mosaic-mr inspect`: what a checkpoint has learnt, in physical terms and as a picture."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.control import lattice
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.local import TORQUE
from mosaic_mr_ros.core.models.spline import resting_rewards
from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.state import Array

_ACROSS = 4  # modules in a row of the picture


def describe(agent: Agent) -> Iterator[str]:
    settings, state, counts = agent.settings, agent.state, agent.module_counts
    joint = repr(agent.joint) if agent.joint else "any"
    yield f"method {settings.method}, origin {agent.origin or 'unknown'}, joint {joint}"
    yield (
        f"period {settings.period:g} s, torque limit {settings.torque_limit:g} Nm, torque cost "
        f"{settings.cost:g}, max speed {settings.max_speed:.4g} rad/s, travel "
        f"{settings.travel or 'continuous'}"
    )
    yield f"{counts.reward} reward, {counts.forward} forward and {counts.control} RL modules"
    if settings.method == "default":
        yield from _models(agent)
    for index in _active(state.control.modules):
        usage = state.control.usage[:, :, index]
        reward, forward = np.unravel_index(usage.argmax(), usage.shape)
        yield f"RL {index}: mostly reward {reward} with forward {forward}, {usage.sum():.0f} s"


def _describe_chain(agent: Any) -> Iterator[str]:
    yield f"origin {agent.origin or 'unknown'}, period {agent.settings.period:g} s"
    for name, joint in agent.settings.joints.items():
        limits = joint.model_dump(exclude_none=True)
        yield f"joint {name!r}: " + ", ".join(f"{key} {value}" for key, value in limits.items())
    yield "{} reward, {} forward and {} RL modules".format(*agent.module_counts)


def _models(agent: Agent) -> Iterator[str]:
    state, angles = agent.state, np.radians(np.arange(-179, 181))
    for index in _active(state.reward.modules):
        weights = state.reward.modules["weights"][index]
        rewards = resting_rewards(state.limits, weights, angles)
        yield (
            f"reward {index}: goal {math.degrees(angles[rewards.argmax()]):+.0f}°, "
            f"from {rewards.min():.2f} to {rewards.max():.2f}"
        )
    for index, model in zip(_active(state.forward.modules), agent.forward_models, strict=True):
        yield (
            f"forward {index}: inertia {model.inertia:.3f} kg m², gravity {model.gravity:.2f} Nm, "
            f"damping {model.damping:.3f} Nm s/rad, Coulomb friction {model.coulomb:.3f} Nm, "
            f"offset {model.offset:.3f} Nm, delay {1000 * model.delay:.0f} ms"
        )


def _active(modules: Array) -> Array:
    return np.flatnonzero(modules["active"])


def _policy(agent: Agent, module: int, speeds: Array) -> Array:
    """The greedy torque at each centre, Nm."""
    state, limit = agent.state, agent.settings.torque_limit
    if agent.settings.method == "default":
        return limit * state.planner.policy[module]
    # Equation 2.12, with the forward modules' mean gain.
    gain = state.forward.modules["weights"][_active(state.forward.modules), TORQUE].mean()
    slope = np.gradient(state.planner.values[module], speeds, axis=1)
    return np.clip(gain * slope / max(agent.settings.cost, 1e-9), -limit, limit)


def draw(agent: Agent) -> Figure:
    """Each RL module's value above its policy."""
    state, modules = agent.state, _active(agent.modules.control)
    angles, speeds = lattice.axes(state.planner.lattice)
    if state.planner.lattice["periodic"]:
        angles = wrapped(angles)
    order, limit = angles.argsort(), agent.settings.torque_limit
    across, down = min(len(modules), _ACROSS), 2 * math.ceil(len(modules) / _ACROSS)
    figure = Figure((3.6 * across + 0.4, 2.5 * down), layout="constrained")
    for place, module in enumerate(modules):
        values = state.planner.values[module]
        # The penalty at the limits would otherwise take the whole colour scale.
        floor = np.percentile(values[:, abs(speeds) < 0.7 * speeds.max()], 2)
        panels = (
            ("value", values, {"vmin": floor}),
            (
                "torque (Nm)",
                _policy(agent, module, speeds),
                {"cmap": "RdBu_r", "vmin": -limit, "vmax": limit},
            ),
        )
        for row, (name, table, style) in enumerate(panels):
            cell = (2 * (place // across) + row) * across + place % across + 1
            axes = figure.add_subplot(down, across, cell)
            mesh = axes.pcolormesh(np.degrees(angles[order]), speeds, table[order].T, **style)
            axes.set(title=f"RL {module}: {name}", xlabel="angle (°)", ylabel="speed (rad/s)")
            figure.colorbar(mesh)
    return figure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("--out", type=Path, help="the picture, a PNG (default: CHECKPOINT.png)")


def run(arguments: argparse.Namespace) -> int:
    picture = arguments.out or arguments.checkpoint.with_name(f"{arguments.checkpoint.name}.png")
    if picture.suffix.lower() != ".png":
        raise InputError(f"--out must name a .png file, not {picture}")
    agent = Agent.load(arguments.checkpoint)
    if agent.settings.family == "chain":
        print("\n".join(_describe_chain(agent)))
        return 0
    print("\n".join(describe(agent)))
    if agent.module_counts.control:
        draw(agent).savefig(picture, dpi=110)
        print(f"Values and policies: {picture}")
    return 0
