"""The parameters of `mosaic_can_bridge`."""

from typing import Self

from pydantic import Field, model_validator

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.drives.mit import READABLE_SPEED, Ranges
from mosaic_mr_ros.signals.limits import JointLimits, MechanismSettings, field_of

_EXCHANGE = 2 * 135  # bits of a command and its reply, with the most stuffing
_WITHOUT_JOINTS = "As for a drive below. Required without `joints`."


class DriveSettings(Schema):
    """The ranges have no default: a wrong one scales the torque without any sign of it."""

    # 127 is the first byte of every command, which could then pass for a reply.
    can_id: int = Field(1, ge=1, le=126, description="The drive's CAN id.")
    position_range: float = Field(ge=1, le=1e3, description="The firmware's P_MAX, rad.")
    velocity_range: float = Field(gt=0, le=1e3, description="The firmware's V_MAX, rad/s.")
    torque_range: float = Field(gt=0, le=1e3, description="The firmware's T_MAX, Nm.")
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

    @property
    def ranges(self) -> Ranges:
        return Ranges(self.position_range, self.velocity_range, self.torque_range)


class BridgeSettings(MechanismSettings):
    SHORT_FORM = ("joint", "torque_limit", "max_speed", *DriveSettings.model_fields)
    LONG_FORM = (*MechanismSettings.LONG_FORM, "drives")

    joint: str = Field("pendulum", min_length=1, description="Name of the joint in joint_states.")
    interface: str = Field("socketcan", min_length=1, description="python-can interface.")
    channel: str | int = Field("can0", description="Channel of that interface.")
    bitrate: int = Field(
        1_000_000, gt=0, description="Bits a second. SocketCAN takes it from `ip link` instead."
    )
    master_id: int = Field(0, ge=0, le=0x7FF, description="The id to which the drives reply.")
    torque_limit: float | None = Field(
        None, gt=0, description="Largest torque sent to the drive, Nm. Required without `joints`."
    )
    max_speed: float | None = Field(
        None, gt=0, description="The guard's, rad/s. It must lie within what the drive can report."
    )
    rate: float = Field(200.0, ge=100, le=1000, description="Frames a second to each drive.")
    command_timeout: float = Field(
        0.15, ge=0.01, le=1, description="Torque is zero after this long without a command, s."
    )
    reply_timeout: float = Field(
        0.1, ge=0.02, le=1, description="The drive counts as lost after this long unanswered, s."
    )
    can_id: int = field_of(DriveSettings, "can_id")
    position_range: float | None = Field(None, description=_WITHOUT_JOINTS)
    velocity_range: float | None = Field(None, description=_WITHOUT_JOINTS)
    torque_range: float | None = Field(None, description=_WITHOUT_JOINTS)
    max_temperature: float = field_of(DriveSettings, "max_temperature")
    temperature_offset: int | None = field_of(DriveSettings, "temperature_offset")
    drives: dict[str, DriveSettings] = Field({}, description="The drive of each joint with one.")

    @model_validator(mode="after")
    def _drives_suit_the_joints(self) -> Self:
        chain, drives = self.chain, self.drive_of
        if unknown := [name for name in drives if name not in chain]:
            raise ValueError(f"drives.{unknown[0]} is none of the joints: {', '.join(chain)}")
        if missing := [name for name in self.driven if name not in drives]:
            raise ValueError(f"joint {missing[0]!r} is driven, so it needs drives.{missing[0]}")
        ids = [drive.can_id for drive in drives.values()]
        for name, drive in drives.items():
            if ids.count(drive.can_id) > 1:
                raise ValueError(self.about(name, f"another drive has can_id {drive.can_id} too"))
            if problem := self._misfit(chain[name], drive):
                raise ValueError(self.about(name, problem))
        if self.rate * len(drives) * _EXCHANGE > self.bitrate:
            raise ValueError("the frames do not fit on the bus: lower rate, or raise bitrate")
        return self

    @property
    def drive_of(self) -> dict[str, DriveSettings]:
        """By joint, whichever form gave them."""
        if self.joints:
            return self.drives
        values = self.model_dump(include=set(DriveSettings.model_fields), exclude_none=True)
        return {self.joint: DriveSettings.parse(values)}

    def _misfit(self, joint: JointLimits, drive: DriveSettings) -> str:
        readable = READABLE_SPEED * drive.velocity_range
        if joint.kind != "revolute":
            return "a drive reports rad and takes Nm, so its joint must be revolute"
        if joint.torque_limit > drive.torque_range:
            return "torque_limit is above torque_range, the most that the drive takes"
        if (joint.max_speed if self.joints else self.max_speed or 0) >= readable:
            return (
                f"max_speed must be under {readable:.3g} rad/s: near velocity_range the drive's "
                "reading saturates, and the guard would never trip"
            )
        return ""

    def _short_chain(self) -> dict[str, JointLimits]:
        return {self.joint: JointLimits.parse({"torque_limit": self.torque_limit or 0.0})}
