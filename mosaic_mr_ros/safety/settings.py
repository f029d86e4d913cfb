"""The parameters of the guard and the supervisor."""

from typing import Any, Self

from pydantic import Field, model_validator

from mosaic_mr_ros.core.settings import AgentSettings, ChainSettings, MethodName, parse_settings
from mosaic_mr_ros.safety.brake import braking_ends
from mosaic_mr_ros.signals.joint import STATE_TIMEOUT
from mosaic_mr_ros.signals.limits import LIMITS, Limits, field_of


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


class SupervisorSettings(DriveSettings):
    torque_cost: float | None = field_of(AgentSettings, "torque_cost")
    seed: int = field_of(AgentSettings, "seed")
    method: MethodName = field_of(AgentSettings, "method")
    period: float = field_of(AgentSettings, "period")
    partnered: bool = field_of(AgentSettings, "partnered")
    max_reward_modules: int = field_of(AgentSettings, "max_reward_modules")
    max_forward_modules: int = field_of(AgentSettings, "max_forward_modules")
    max_control_modules: int = field_of(AgentSettings, "max_control_modules")
    learning: bool = Field(True, description="False freezes the agent. Can be set while running.")
    ramp_time: float = Field(
        0.5, ge=0, le=60, description="Time over which torque is let in after activation, s."
    )
    lowering_time: float = Field(
        10.0,
        ge=0,
        le=120,
        description="Longest damped lowering after deactivation, s. 0 lets go at once.",
    )

    @model_validator(mode="after")
    def _suits_the_agent(self) -> Self:
        parse_settings(self.for_agent())
        return self

    def for_agent(self) -> dict[str, Any]:
        schema = ChainSettings if self.joints else AgentSettings
        values = self.model_dump(include=set(schema.model_fields))
        if self.joints:
            told = {"kind", "torque_cost", *LIMITS}
            values["joints"] = {
                name: joint.model_dump(include=told)
                # A plan that the guard's brake overrides drops the pole, again and again.
                | {
                    "torque_limit": joint.torque_limit or None,
                    "travel": braking_ends(joint) or joint.travel,
                }
                for name, joint in self.chain.items()
            }
        return values
