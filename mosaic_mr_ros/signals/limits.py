"""The mechanism's parameters: `joints` with `mechanism.NAME.*`, or the short form for one joint."""

import math
from collections.abc import Collection, Mapping
from copy import copy
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_serializer, model_validator

from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.scale import REVOLUTE, Scale, prismatic
from mosaic_mr_ros.signals.urdf import read_chain

LIMITS = ("torque_limit", "max_speed", "travel")
ZEROS = ("upright_position", "mechanism.*.zero_position")  # as patterns
_LEAST_TRAVEL = 0.5  # rad, ten times the margin that the guard keeps from each end
_USUAL_SPEED = 4 * math.pi  # rad/s, the paper's


def field_of(schema: type[Schema], name: str) -> Any:
    """Another schema's default, bounds and description, for a field that is passed on to it."""
    return copy(schema.model_fields[name])


def _continuous(travel: Any) -> Any:
    if isinstance(travel, str) and travel not in ("continuous", ""):
        raise ValueError("must be `continuous` or [lower, upper]")
    return None if isinstance(travel, str) else travel


Travel = Annotated[tuple[float, float] | None, BeforeValidator(_continuous)]


class JointLimits(Schema):
    """One joint of `mechanism`. A prismatic joint has m for rad, and N for Nm."""

    kind: Literal["revolute", "prismatic"] = Field("revolute", description="It turns, or slides.")
    torque_limit: float = Field(
        0.0, ge=0, le=1e4, description="Largest command, in the drive's unit. 0 makes it passive."
    )
    max_speed: float = Field(
        _USUAL_SPEED,
        gt=0,
        le=1e3,
        description="Speed that the agent plans under and the guard trips at. A prismatic joint "
        "has no default.",
    )
    travel: Travel = Field(
        None, description="`continuous`, or [lower, upper]. A prismatic joint needs its ends."
    )
    rms_torque_limit: float | None = Field(
        None, gt=0, description="RMS torque that trips the guard. Unset: 0.8·torque_limit."
    )
    torque_cost: float | None = Field(
        None, ge=0, description="c in the cost ½·c·torque². Unset: scaled from the limit."
    )
    zero_position: float = Field(0.0, description="The joint's reading at position 0.")
    direction: Literal[1, -1] = Field(
        1, description="-1 mirrors the joint: its position, velocity and torque alike."
    )
    hanging_position: float | None = Field(
        None,
        description="Where gravity brings it to rest, and so where it is armed and zeroed. Unset: "
        "it is armed anywhere, and zeroed at 0.",
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind == "prismatic" and not (self.travel and "max_speed" in self.model_fields_set):
            raise ValueError("a prismatic joint needs travel and max_speed")
        least = _LEAST_TRAVEL * self.scale.size
        if self.travel and self.travel[1] - self.travel[0] < least:
            raise ValueError(
                f"travel must be [lower, upper], at least {least:g} {self.scale.unit} apart"
            )
        return self

    @property
    def scale(self) -> Scale:
        return prismatic(self.travel) if self.kind == "prismatic" and self.travel else REVOLUTE

    def frame(self, name: str) -> JointSettings:
        return JointSettings(
            joint=name, upright_position=self.zero_position, direction=self.direction
        )


class MechanismSettings(Schema):
    """The long form. A subclass adds the fields of its short form, and names them."""

    SHORT_FORM: ClassVar[Collection[str]] = ()
    LONG_FORM: ClassVar[Collection[str]] = ("joints", "mechanism", "urdf")

    joints: tuple[str, ...] = Field(
        (), description="Names in joint_states, in chain order from the base. Unset: the URDF's."
    )
    mechanism: dict[str, JointLimits] = Field({}, description="The settings of each joint.")
    # Never passed on, because the receiver may be on another computer.
    urdf: str = Field("", exclude=True, description="File that supplies what is left unset.")

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, values: Any) -> Any:
        if not isinstance(values, Mapping):
            return values
        names, given, urdf = (values.get(key) for key in MechanismSettings.LONG_FORM)
        if not (names or urdf):
            if stray := [key for key in cls.LONG_FORM if values.get(key)]:
                raise ValueError(f"{stray[0]} needs `joints` or `urdf`")
            return values
        if stray := [key for key in cls.SHORT_FORM if key in values]:
            raise ValueError(
                f"{stray[0]} is for one joint alone, and would have no effect beside `joints` or "
                "`urdf`: give each joint its own settings"
            )
        names, given = names or [], given or {}
        if not (isinstance(names, list | tuple) and all(isinstance(n, str) for n in names)):
            raise ValueError("joints must be a list of names")
        if not (isinstance(given, Mapping) and all(isinstance(v, Mapping) for v in given.values())):
            raise ValueError("mechanism takes mechanism.NAME.KEY, such as mechanism.cart.travel")
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"joints has {twice[0]!r} twice")
        chain = read_chain(str(urdf), names) if urdf else {name: {} for name in names}
        if unknown := [name for name in given if name not in chain]:
            raise ValueError(f"mechanism.{unknown[0]} is none of the joints: {', '.join(chain)}")
        mechanism = {name: said | dict(given.get(name, {})) for name, said in chain.items()}
        for name, said in mechanism.items():
            if not name or "." in name:
                raise ValueError(f"a joint's name is part of a parameter's, so {name!r} cannot be")
            if urdf and (missing := [key for key in LIMITS if key not in said]):
                raise ValueError(
                    f"{urdf}: joint {name!r} has no {missing[0]}: complete its <limit>, or set "
                    f"mechanism.{name}.{missing[0]}"
                )
        return {**values, "joints": list(chain), "mechanism": mechanism}

    @model_validator(mode="after")
    def _has_a_motor(self) -> Self:
        if not self.driven:
            raise ValueError(
                "no joint is driven: give one a torque_limit"
                if self.joints
                else "torque_limit is required"
            )
        return self

    @model_serializer(mode="wrap")
    def _one_form(self, dump: Any) -> Any:
        return {key: value for key, value in dump(self).items() if key not in self.unused}

    @property
    def unused(self) -> Collection[str]:
        return self.SHORT_FORM if self.joints else self.LONG_FORM

    @property
    def chain(self) -> dict[str, JointLimits]:
        """Each joint from the base on, whichever form gave it."""
        return self.mechanism if self.joints else self._short_chain()

    @property
    def driven(self) -> dict[str, JointLimits]:
        """The joints that a command has an element for, in its order."""
        return {name: joint for name, joint in self.chain.items() if joint.torque_limit}

    def about(self, name: str, text: str) -> str:
        """A message about one joint. The short form has no need to say which."""
        return f"{name}: {text}" if text and self.joints else text

    def _short_chain(self) -> dict[str, JointLimits]:
        raise NotImplementedError


class Limits(MechanismSettings, JointSettings):
    """What the controller and the guard must agree on."""

    SHORT_FORM = (*JointSettings.model_fields, *LIMITS, "rms_torque_limit", "torque_cost")

    torque_limit: float | None = Field(
        None, gt=0, le=1e4, description="Largest torque, Nm. Required without `joints`."
    )
    max_speed: float = Field(
        _USUAL_SPEED,
        gt=0,
        le=1e3,
        description="Speed that the agent plans under and the guard trips at, rad/s.",
    )
    travel: Travel = Field(
        None, description="`continuous`, or [lower, upper] in rad from upright, unwrapped."
    )

    def zero_parameter(self, name: str) -> str:
        return f"mechanism.{name}.zero_position" if self.joints else "upright_position"

    @property
    def zeros(self) -> dict[str, float]:
        """Each joint's reading at position 0, by its parameter."""
        return {self.zero_parameter(name): each.zero_position for name, each in self.chain.items()}

    def _short_chain(self) -> dict[str, JointLimits]:
        """A rod whose position is 0 upright."""
        keys = JointLimits.model_fields.keys() & type(self).model_fields.keys()
        values = {key: value for key in keys if (value := getattr(self, key)) is not None}
        values |= {"zero_position": self.upright_position, "hanging_position": math.pi}
        return {self.joint: JointLimits.parse(values)}
