"""What an agent is told. Everything else it learns."""

import math
from typing import Literal

from pydantic import Field, field_validator

from mosaic_mr_ros.core.mechanism import Joint, Mechanism
from mosaic_mr_ros.core.schema import Schema

MethodName = Literal[
    "default", "paper", "flat", "mmrl", "cdrl-4", "cdrl-16", "cmrl", "cmrl-weighted"
]

MAX_TURNS = 6  # of travel; the value functions grow with it

# The paper's cost of 0.005 at its limit of 15 Nm.
_COST_AT_UNIT_LIMIT = 0.005 * 15.0**2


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
        False, description="Freeze the forward modules and expect a partner's torque."
    )
    max_reward_modules: int = Field(8, ge=1, le=64, description="Cap of the reward bank.")
    max_forward_modules: int = Field(8, ge=1, le=64, description="Cap of the forward bank.")
    max_control_modules: int = Field(32, ge=1, le=256, description="Cap of the RL bank.")

    @field_validator("travel")
    @classmethod
    def _ordered(cls, travel: tuple[float, float] | None) -> tuple[float, float] | None:
        if travel is not None and travel[0] >= travel[1]:
            raise ValueError("must be [lower, upper] with lower < upper")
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
