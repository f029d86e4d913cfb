"""The parameters of `mosaic_can_bridge`."""

from pydantic import Field, model_validator

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.drives.mit import READABLE_SPEED, Ranges


class BridgeSettings(Schema):
    """The ranges have no default: a wrong one scales the torque without any sign of it."""

    joint: str = Field("pendulum", min_length=1, description="Name of the joint in joint_states.")
    interface: str = Field("socketcan", min_length=1, description="python-can interface.")
    channel: str | int = Field("can0", description="Channel of that interface.")
    bitrate: int = Field(
        1_000_000, gt=0, description="Bits a second. SocketCAN takes it from `ip link` instead."
    )
    # 127 is the first byte of every command, which could then pass for a reply.
    can_id: int = Field(1, ge=1, le=126, description="The drive's CAN id.")
    master_id: int = Field(0, ge=0, le=0x7FF, description="The id to which the drive replies.")
    position_range: float = Field(ge=1, le=1e3, description="The firmware's P_MAX, rad.")
    velocity_range: float = Field(gt=0, le=1e3, description="The firmware's V_MAX, rad/s.")
    torque_range: float = Field(gt=0, le=1e3, description="The firmware's T_MAX, Nm.")
    torque_limit: float = Field(gt=0, description="Largest torque sent to the drive, Nm.")
    max_speed: float | None = Field(
        None, gt=0, description="The guard's, rad/s. It must lie within what the drive can report."
    )
    rate: float = Field(200.0, ge=100, le=1000, description="Frames a second, Hz.")
    command_timeout: float = Field(
        0.15, ge=0.01, le=1, description="Torque is zero after this long without a command, s."
    )
    reply_timeout: float = Field(
        0.1, ge=0.02, le=1, description="The drive counts as lost after this long unanswered, s."
    )
    max_temperature: float = Field(
        80.0, ge=20, le=150, description="The drive is disabled above this, °C."
    )
    temperature_offset: int | None = Field(
        None,
        ge=0,
        le=100,
        description="Subtracted from the temperature byte. Unset: 40, or 0 once that would give "
        "less than 10 °C.",
    )

    @model_validator(mode="after")
    def _limits_within_range(self) -> "BridgeSettings":
        if self.torque_limit > self.torque_range:
            raise ValueError("torque_limit is above torque_range, the most that the drive takes")
        if (self.max_speed or 0) >= READABLE_SPEED * self.velocity_range:
            raise ValueError(
                f"max_speed must be under {READABLE_SPEED * self.velocity_range:.3g} rad/s: near "
                "velocity_range the drive's reading saturates, and the guard would never trip"
            )
        return self

    @property
    def ranges(self) -> Ranges:
        return Ranges(self.position_range, self.velocity_range, self.torque_range)
