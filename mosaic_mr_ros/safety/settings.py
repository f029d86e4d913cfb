"""The parameters of the guard and the supervisor."""

import math
from typing import Any

from pydantic import Field, field_validator

from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.signals.joint import STATE_TIMEOUT, JointSettings


class Limits(JointSettings):
    """What the controller and the guard must agree on."""

    torque_limit: float = Field(gt=0, le=1e4, description="Largest torque, Nm.")
    max_speed: float = Field(
        4 * math.pi,
        gt=0,
        le=1e3,
        description="Speed that the agent plans under and the guard trips at, rad/s.",
    )
    travel: tuple[float, float] | None = Field(
        None,
        description="`continuous`, or [lower, upper] in rad from upright, unwrapped.",
    )

    @field_validator("travel", mode="before")
    @classmethod
    def _continuous(cls, travel: Any) -> Any:
        if isinstance(travel, str) and travel != "continuous":
            raise ValueError("must be `continuous` or [lower, upper]")
        return None if travel == "continuous" else travel

    @field_validator("travel")
    @classmethod
    def _wide_enough(cls, travel: tuple[float, float] | None) -> tuple[float, float] | None:
        if travel is not None and travel[1] - travel[0] < 0.5:
            raise ValueError("must be [lower, upper], at least 0.5 rad apart")
        return travel


class DriveSettings(Limits):
    """Shared by the two nodes that command torque."""

    autostart: bool = Field(
        False, description="Start and recover without being armed. For simulation only."
    )
    state_timeout: float = Field(
        STATE_TIMEOUT, gt=0, le=5, description="Age at which a joint state is stale, s."
    )


class GuardSettings(DriveSettings):
    command_timeout: float = Field(
        0.15, gt=0, le=5, description="Silence of the controller that trips the guard, s."
    )
    rms_torque_limit: float | None = Field(
        None, gt=0, description="RMS torque that trips the guard, Nm. Unset: 0.8·torque_limit."
    )
    rms_window: float = Field(20.0, gt=0, description="Time constant of the RMS torque, s.")


class SupervisorSettings(DriveSettings, AgentSettings):
    learning: bool = Field(True, description="False freezes the agent. Can be set while running.")
    ramp_time: float = Field(
        0.5, ge=0, le=60, description="Time over which torque is let in after activation, s."
    )
    lowering_time: float = Field(
        10.0,
        ge=0,
        le=120,
        description="Longest damped lowering after deactivation, s. 0 drops the rod.",
    )

    def for_agent(self) -> dict[str, Any]:
        return self.model_dump(include=set(AgentSettings.model_fields))
