"""Plugins for someone else's hand on the rod."""

import math
from typing import Literal

import numpy as np
from pydantic import Field

from mosaic_mr_ros.core.plotting import wrapped
from mosaic_mr_ros.core.schema import Goal, Schema
from mosaic_mr_ros.world.laws import FATIGUE, GOAL, PARTNER_LIMIT, partner_torque
from mosaic_mr_ros.world.plugin import ChainScene, JointName, Plugin, Scene
from mosaic_mr_ros.world.schedule import TIME_TOLERANCE, Schedule


class Partner(Plugin):
    """The second agent of section 3.2, who moves on to its next goal when it tires."""

    class Settings(Schema):
        goal: Goal[Schedule] = Field(
            (-GOAL, GOAL), description="Goal, rad: one angle, or a list to cycle as it tires."
        )
        torque_limit: float = Field(PARTNER_LIMIT, ge=0, le=1e4, description="Largest torque, Nm.")
        fatigue: float = Field(
            FATIGUE, gt=0, description="Integral of |torque| at which the goal changes, Nm s."
        )
        joint: JointName = None
        stiffness: float = Field(
            1.0, ge=0, le=1e4, description="With several joints, its pull to the goal, Nm/rad."
        )
        damping: float = Field(
            0.0, ge=0, le=1e3, description="With several joints, its damping, Nm s/rad."
        )

    effort = 0.0
    changes = 0

    def act(self, scene: Scene) -> None:
        goal = self._goal(scene)
        torque = partner_torque(scene.angle, scene.velocity, goal, self.settings.torque_limit)
        self.effort += abs(torque) * scene.dt
        scene.external += torque

    def act_on_chain(self, scene: ChainScene) -> None:
        """A spring and a damper: the paper's law knows where its own pendulum hangs."""
        settings, errors = self.settings, scene.positions - self._goal(scene)
        errors = np.where(scene.continuous, wrapped(errors), errors)
        pulls = -(settings.stiffness * errors + settings.damping * scene.velocities)
        torques = self.joints * pulls.clip(-settings.torque_limit, settings.torque_limit)
        self.effort += np.abs(torques).sum() * scene.dt
        scene.external += torques
        scene.truth["partner_torque"] = torques[self.link]

    def _goal(self, scene: Scene | ChainScene) -> float:
        if self.effort >= self.settings.fatigue:
            self.effort = 0.0
            self.changes += 1
        scene.truth["partner_goal"] = self.settings.goal[self.changes % len(self.settings.goal)]
        return scene.truth["partner_goal"]


class Script(Schema):
    """When something happens."""

    at: float | None = Field(None, ge=0, description="Time of the first start, s. Unset: never.")
    duration: float = Field(5.0, gt=0, description="How long it lasts, s.")
    every: float | None = Field(None, gt=0, description="Time between starts, s. Unset: once.")

    def progress(self, time: float) -> float | None:
        """How far along it is at `time`, from 0 to 1, or None when it is not happening."""
        if self.at is None:
            return None
        elapsed = time + TIME_TOLERANCE - self.at
        if elapsed > 0 and self.every:
            elapsed %= self.every
        return elapsed / self.duration if 0 <= elapsed < self.duration else None


class Push(Plugin):
    """A scripted torque that does not depend on the state."""

    class Settings(Script):
        at: float = Field(0.0, ge=0, description="Time of the first start, s.")
        torque: float = Field(2.0, ge=-1e4, le=1e4, description="Peak torque, Nm.")
        shape: Literal["step", "half_sine", "sine"] = Field(
            "step", description="Course of the torque over the duration."
        )
        joint: JointName = None

    def act(self, scene: Scene) -> None:
        scene.external += self._torque(scene.time)

    def act_on_chain(self, scene: ChainScene) -> None:
        scene.external += self._torque(scene.time) * self.joints

    def _torque(self, time: float) -> float:
        progress = self.settings.progress(time)
        if progress is None:
            return 0.0
        phase = {"step": math.pi / 2, "half_sine": math.pi * progress, "sine": math.tau * progress}
        return self.settings.torque * math.sin(phase[self.settings.shape])


class Grab(Plugin):
    """A hand that stops the rod and holds it against any torque."""

    class Settings(Script):
        hold: bool = Field(False, description="Hold it now, whatever the script says.")

    def act(self, scene: Scene) -> None:
        held = self.settings.hold or self.settings.progress(scene.time) is not None
        scene.held |= held
        scene.truth["held"] = float(held)
