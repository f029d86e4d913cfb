"""The parameters of the controller and the observer."""

from typing import Self

from pydantic import Field, model_validator

from mosaic_mr_ros.safety.settings import SupervisorSettings
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.limits import JointLimits, MechanismSettings
from mosaic_mr_ros.social.settings import GoalSettings


class ControllerSettings(GoalSettings, SupervisorSettings):
    checkpoint: str = Field(
        "", description="File to resume from and save to. Settings left unset come from it."
    )
    save_period: float = Field(30.0, ge=0.1, description="Time between saves, s.")
    allow_simulation_checkpoint: bool = Field(
        False, description="Use a checkpoint that was learnt in simulation on a rig."
    )
    autoconfigure: bool = Field(False, description="Configure at start, then wait to be armed.")
    log_directory: str = Field("", description="Folder for a per-tick CSV log. Unset: no log.")

    @model_validator(mode="after")
    def _partner_needs_a_rod(self) -> Self:
        if self.joints and (self.partnered or self.goal_source != "reward"):
            raise ValueError("partnered and goal_source are for one joint, and not for `joints`")
        return self


class ObserverSettings(MechanismSettings, JointSettings):
    SHORT_FORM = tuple(JointSettings.model_fields)

    checkpoint: str = Field(
        min_length=1, description="File with forward modules learnt solo. It is only read."
    )

    def _short_chain(self) -> dict[str, JointLimits]:
        """A rod that is driven. The limit that counts is the checkpoint's."""
        frame = {"zero_position": self.upright_position, "direction": self.direction}
        return {self.joint: JointLimits.parse({"torque_limit": 1.0, **frame})}
