"""`mosaic-mr train`: learn a checkpoint offline, alone with a simulated pendulum."""

import argparse
import itertools
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Goal, Schema, read_yaml
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.world.laws import GOAL, WIND
from mosaic_mr_ros.world.pendulum import Pendulum, in_wind
from mosaic_mr_ros.world.rollout import Context, hanging_starts, run_trial
from mosaic_mr_ros.world.task import PAPER_LIMITS
from mosaic_mr_ros.world.world import WorldSettings

_MOTOR = {"torque_limit": PAPER_LIMITS["torque_limit"]}


class TrainSettings(Schema):
    """The defaults are the paper's task."""

    agent: AgentSettings = Field(AgentSettings.parse(_MOTOR), description="Its settings.")
    pendulum: Pendulum = Field(Pendulum(), description="The plant without wind.")
    winds: tuple[float, ...] = Field((0.0, WIND), min_length=1, description="Downward, N.")
    goals: Goal[tuple[float, ...]] = Field((-GOAL, GOAL), min_length=1, description="rad.")
    rounds: int = Field(3, ge=1, le=100_000, description="Trials of each wind and goal.")

    @field_validator("pendulum")
    @classmethod
    def _physical(cls, pendulum: Pendulum) -> Pendulum:
        WorldSettings.parse(pendulum._asdict())
        return pendulum


def train(settings: TrainSettings) -> Agent:
    agent = Agent(**{**settings.agent.model_dump(), "partnered": False})
    random = np.random.default_rng(settings.agent.seed)
    for _, wind, goal in itertools.product(range(settings.rounds), settings.winds, settings.goals):
        context = Context(in_wind(settings.pendulum, wind), goal)
        run_trial(agent, context, hanging_starts(random, 1)[0], random)
    agent.reset()
    agent.origin = "simulation"
    return agent


def trained(seed: int, limits: Mapping[str, float] | None = None, **task: Any) -> Agent:
    """For a study. Without `limits` it has the default motor."""
    agent = AgentSettings.parse({**(limits or _MOTOR), "seed": seed})
    return _trained(TrainSettings(agent=agent, **task)).with_settings()


_trained = lru_cache(maxsize=8)(train)  # a study's jobs often start from the same agent


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, help="YAML; without it, the paper's task")
    parser.add_argument("--out", required=True, type=Path, help="checkpoint to create")


def run(arguments: argparse.Namespace) -> int:
    settings = TrainSettings.parse(
        read_yaml(arguments.file) if arguments.file else {}, arguments.file
    )
    if arguments.out.exists():
        raise InputError(f"{arguments.out} exists: choose another name, or remove it")
    agent = train(settings)
    counts = agent.module_counts
    if not counts.control:
        raise InputError(f"no RL module after {settings.rounds} rounds: this method needs more")
    agent.save(arguments.out)
    print(
        f"Wrote {arguments.out}: {counts.reward} reward, {counts.forward} forward and "
        f"{counts.control} RL modules."
    )
    return 0
