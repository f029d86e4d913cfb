"""Plugins that spoil the signals as real sensors and buses do."""

from collections import deque
from typing import Any

import numpy as np
from pydantic import Field

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.plugin import ChainReading, JointName, Plugin, Reading


class Encoder(Plugin):
    """Rounds the angle to whole counts."""

    class Settings(Schema):
        step: float = Field(0.003, ge=1e-9, le=1, description="Angle of one count, rad.")
        joint: JointName = None

    def sense(self, reading: Reading) -> Reading:
        step = self.settings.step
        return reading._replace(angle=round(reading.angle / step) * step)

    def sense_chain(self, reading: ChainReading) -> ChainReading:
        step, exact = self.settings.step, reading.positions
        return reading._replace(
            positions=np.where(self.joints, np.rint(exact / step) * step, exact)
        )


class PositionNoise(Plugin):
    """Adds white Gaussian noise to the position."""

    class Settings(Schema):
        sd: float = Field(0.01, ge=0, le=1, description="Standard deviation, rad or m.")
        joint: JointName = None

    def sense(self, reading: Reading) -> Reading:
        return reading._replace(angle=reading.angle + self.random.normal(0, self.settings.sd))

    def sense_chain(self, reading: ChainReading) -> ChainReading:
        return reading._replace(positions=reading.positions + _noise(self))


class VelocityNoise(Plugin):
    """Adds white Gaussian noise to the velocity."""

    class Settings(Schema):
        sd: float = Field(0.1, ge=0, le=100, description="Standard deviation, rad/s.")
        joint: JointName = None

    def sense(self, reading: Reading) -> Reading:
        return reading._replace(velocity=reading.velocity + self.random.normal(0, self.settings.sd))

    def sense_chain(self, reading: ChainReading) -> ChainReading:
        return reading._replace(velocities=reading.velocities + _noise(self))


def _noise(plugin: PositionNoise | VelocityNoise) -> Array:
    return plugin.joints * plugin.random.normal(0, plugin.settings.sd, len(plugin.joints))


class Dropout(Plugin):
    """Loses readings at random."""

    class Settings(Schema):
        probability: float = Field(
            0.05, ge=0, le=1, description="Chance that a reading is lost; 1 silences the joint."
        )

    def sense[ReadingT](self, reading: ReadingT) -> ReadingT | None:
        return None if self.random.random() < self.settings.probability else reading

    sense_chain = sense


class Delay(Plugin):
    """Makes readings and commands late. The stamps do not show it."""

    class Settings(Schema):
        state: float = Field(0.0, ge=0, le=2, description="Age of each reading, s.")
        command: float = Field(0.0, ge=0, le=2, description="Time until a command acts, s.")

    def __init__(self, settings: Any, random: np.random.Generator) -> None:
        super().__init__(settings, random)
        self._readings: deque[Any] = deque()
        self._commands: deque[tuple[float, float, Any]] = deque()  # start, end, torque

    def act(self, scene: Any) -> None:
        self._commands.append((scene.time, scene.time + scene.dt, scene.torque))
        start = scene.time - self.settings.command
        while len(self._commands) > 1 and self._commands[0][1] <= start:
            self._commands.popleft()
        # The mean over the step, so that the delay need not be a whole number of steps.
        end, impulse = start + scene.dt, 0.0 * scene.torque
        for since, until, torque in self._commands:
            if since >= end:
                break
            impulse += torque * (min(until, end) - max(since, start))
        scene.torque = impulse / scene.dt

    def sense(self, reading: Any) -> Any:
        readings = self._readings
        readings.append(reading)
        wanted = reading.time - self.settings.state
        while len(readings) > 1 and readings[1].time <= wanted:
            readings.popleft()
        before = readings[0]
        if before.time >= wanted:
            return before._replace(time=reading.time)
        after = readings[1]
        share = (wanted - before.time) / (after.time - before.time)
        values = (old + share * (new - old) for old, new in zip(before[1:], after[1:], strict=True))
        return type(reading)(reading.time, *values)

    act_on_chain, sense_chain = act, sense  # the same arithmetic holds for arrays
