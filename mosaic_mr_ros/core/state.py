"""The one layout of an agent's state: named tuples of NumPy records, which kernels take whole."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mosaic_mr_ros.core.settings import AgentSettings

type Record = Any  # one element of a structured array; its fields are attributes in kernels
type Array = NDArray[Any]

FEATURES = 12  # room in a model; unused features have no prior variance and keep weight 0


def layout(*bases: np.dtype, **fields: Any) -> np.dtype:
    """A record type with the fields of `bases` and then `fields`."""
    inherited = [(name, base[name]) for base in bases for name in base.names or ()]
    return np.dtype([*inherited, *fields.items()], align=True)


def record(dtype: np.dtype, **values: Any) -> Record:
    """One mutable record, zero but for `values`."""
    holder = np.zeros(1, dtype).view(np.recarray)
    for name, value in values.items():
        holder[name] = value
    return holder[0]


VECTOR = (float, FEATURES)

# What the responsibility function needs of a module in any bank.
BELIEF = layout(
    active=bool, log_likelihood=float, evidence=float, log_prior=float, responsibility=float
)
# A Bayesian linear regression.
REGRESSION = layout(weights=VECTOR, covariance=(float, (FEATURES, FEATURES)), samples=float)
# Of the latest prediction: its error, its variance, and the part of that due to the weights.
MODEL = layout(BELIEF, REGRESSION, error=float, variance=float, doubt=float)
CONTROL = layout(BELIEF, td_error=float)

LIMITS = layout(
    torque_limit=float,
    torque_cost=float,
    max_speed=float,
    period=float,
    lower=float,  # travel; infinite when continuous
    upper=float,
    partnered=bool,
)
# Centres of the value functions' bases; see ngnet.py.
LATTICE = layout(
    rows=int,
    columns=int,
    periodic=bool,
    first_angle=float,
    spacing=float,
    span=float,
    warp=float,
    sharpness=float,
    falloff=float,
    cutoff=float,
)
RANDOM = layout(state=np.uint64)


class State(NamedTuple):
    limits: Record
    reward: Array  # MODEL, as long as the bank's cap
    forward: Array  # MODEL
    control: Array  # CONTROL
    usage: Array  # Λ of equation C.3, s: [reward, forward, control]
    lattice: Record
    values: Array  # w of equation D.1: [control, row, column]
    random: Record
    own: Any  # a named tuple of what only one family of methods needs


class Banks(NamedTuple):
    """One thing for each bank."""

    reward: Any
    forward: Any
    control: Any


def allocate(settings: AgentSettings, sizes: Banks, lattice: Record, own: Any) -> State:
    """A state with no active module."""
    lower, upper = settings.travel or (-math.inf, math.inf)
    return State(
        limits=record(
            LIMITS,
            torque_limit=settings.torque_limit,
            torque_cost=settings.cost,
            max_speed=settings.max_speed,
            period=settings.period,
            lower=lower,
            upper=upper,
            partnered=settings.partnered,
        ),
        reward=np.zeros(sizes.reward, MODEL),
        forward=np.zeros(sizes.forward, MODEL),
        control=np.zeros(sizes.control, CONTROL),
        usage=np.zeros(sizes),
        lattice=lattice,
        values=np.zeros((sizes.control, lattice.rows, lattice.columns)),
        random=record(RANDOM, state=settings.seed),
        own=own,
    )
