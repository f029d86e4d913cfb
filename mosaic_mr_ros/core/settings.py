"""What an agent is told. Everything else it learns."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator

from mosaic_mr_ros.core.mechanism import MAX_JOINTS, Joint, Mechanism
from mosaic_mr_ros.core.schema import Schema

MethodName = Literal[
    "default", "paper", "flat", "mmrl", "cdrl-4", "cdrl-16", "cmrl", "cmrl-weighted"
]

MAX_TURNS = 6  # of travel; the value functions grow with it

# The paper's cost of 0.005 at its limit of 15 Nm.
_COST_AT_UNIT_LIMIT = 0.005 * 15.0**2
# A chain's reward may be of any size, and its drives may have to hold its weight. So by default
# its full torque costs a thousandth, which only decides between poses that earn the same.
_CHAIN_COST_AT_UNIT_LIMIT = 0.002


def ordered(travel: tuple[float, float] | None) -> tuple[float, float] | None:
    if travel is not None and travel[0] >= travel[1]:
        raise ValueError("must be [lower, upper] with lower < upper")
    return travel


class AgentSettings(Schema):
    """Angle 0 is upright; SI units."""

    torque_limit: float = Field(gt=0, le=1e4, description="Largest torque it commands, Nm.")
    torque_cost: float | None = Field(
        None,
        ge=0,
        description="c in the cost ½·c·torque². Unset: 0.005·(15 / torque_limit)².",
    )
    max_speed: float = Field(
        4 * math.pi, gt=0, le=1e3, description="Speed that it plans to stay under, rad/s."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of its exploration.")
    method: MethodName = Field("default", description="Learning method.")
    period: float = Field(0.05, ge=0.002, le=0.2, description="Time between ticks, s.")
    travel: tuple[float, float] | None = Field(
        None,
        description="Unwrapped angles that it plans to stay between, rad. Unset: continuous.",
    )
    partnered: bool = Field(
        False, description="Freeze the forward modules, and be told a partner's torque."
    )
    max_reward_modules: int = Field(8, ge=1, le=64, description="Cap of the reward bank.")
    max_forward_modules: int = Field(8, ge=1, le=64, description="Cap of the forward bank.")
    max_control_modules: int = Field(32, ge=1, le=256, description="Cap of the RL bank.")

    @field_validator("travel")
    @classmethod
    def _spans_few_turns(cls, travel: tuple[float, float] | None) -> tuple[float, float] | None:
        travel = ordered(travel)
        if travel is not None and travel[1] - travel[0] > MAX_TURNS * math.tau:
            raise ValueError(f"may span {MAX_TURNS} turns at most: give a shorter range")
        return travel

    @property
    def cost(self) -> float:
        """The torque cost in force."""
        if self.torque_cost is None:
            return _COST_AT_UNIT_LIMIT / self.torque_limit**2
        return self.torque_cost

    @property
    def family(self) -> str:
        """`default`, `cmrl` or `paper`: the methods of a family share their state and code."""
        name = self.method.partition("-")[0]
        return name if name in ("default", "cmrl") else "paper"

    def mechanism(self, name: str | None = None) -> Mechanism:
        """The one driven joint that these settings describe."""
        limits = self.torque_limit, self.cost, self.max_speed, self.travel
        return Mechanism((Joint(name, "revolute", True, *limits),), self.period)


_SHARED = AgentSettings.model_fields


class JointSettings(Schema):
    """One joint of a chain, in rad or m. Its zero may be anywhere."""

    kind: Literal["revolute", "prismatic"] = Field("revolute", description="It turns, or slides.")
    torque_limit: float | None = Field(
        None, gt=0, le=1e6, description="Largest command, in the drive's unit. Unset: passive."
    )
    torque_cost: float | None = Field(
        None, ge=0, description="c in the cost ½·c·command². Unset: 0.002 / torque_limit²."
    )
    max_speed: float = Field(
        4 * math.pi, gt=0, le=1e3, description="Speed that it stays under, rad/s or m/s."
    )
    travel: tuple[float, float] | None = Field(
        None, description="Positions that it stays between, rad or m. Unset: no ends."
    )

    _travel = field_validator("travel")(ordered)

    def joint(self, name: str) -> Joint:
        limit, cost = self.torque_limit or 0.0, self.torque_cost or 0.0
        if limit and self.torque_cost is None:
            cost = _CHAIN_COST_AT_UNIT_LIMIT / limit**2
        return Joint(name, self.kind, limit > 0, limit, cost, self.max_speed, self.travel)


class ChainSettings(Schema):
    """A serial chain."""

    joints: dict[Annotated[str, StringConstraints(min_length=1)], JointSettings] = Field(
        description="Each joint's settings under its name, in chain order from the base."
    )
    seed: int = _SHARED["seed"]  # type: ignore[assignment]
    method: Literal["default"] = Field("default", description="The others take one joint.")
    period: float = _SHARED["period"]  # type: ignore[assignment]
    max_reward_modules: int = _SHARED["max_reward_modules"]  # type: ignore[assignment]
    max_forward_modules: int = _SHARED["max_forward_modules"]  # type: ignore[assignment]
    max_control_modules: int = _SHARED["max_control_modules"]  # type: ignore[assignment]

    @field_validator("joints")
    @classmethod
    def _can_be_driven(cls, joints: dict[str, JointSettings]) -> dict[str, JointSettings]:
        if len(joints) > MAX_JOINTS:
            raise ValueError(f"the limit is {MAX_JOINTS} joints, and there are {len(joints)}")
        if not any(joint.torque_limit for joint in joints.values()):
            raise ValueError("no joint is driven: give at least one a torque_limit")
        for name, joint in joints.items():
            if joint.torque_cost and not joint.torque_limit:
                raise ValueError(f"{name} has a torque_cost, but no torque_limit")
        return joints

    @property
    def family(self) -> str:
        return "chain"

    def mechanism(self, _: str | None = None) -> Mechanism:
        joints = tuple(joint.joint(name) for name, joint in self.joints.items())
        return Mechanism(joints, self.period)


def parse_settings(
    values: Mapping[str, Any], source: object = None
) -> AgentSettings | ChainSettings:
    return (ChainSettings if "joints" in values else AgentSettings).parse(values, source)
