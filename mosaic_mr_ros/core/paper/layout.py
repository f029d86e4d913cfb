"""The state of the paper's family, and the settings of its RL modules."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.local.caution import make_caution
from mosaic_mr_ros.core.local.intake import INTAKE
from mosaic_mr_ros.core.local.models import REGION
from mosaic_mr_ros.core.ngnet import TAPS, make_lattice
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import (
    REGRESSION,
    Array,
    Banks,
    Record,
    State,
    allocate,
    layout,
    record,
)

# Modules 2c and 2c + 1 of a reward or forward bank are the two regions of context c.
CONTEXTS, REGIONS = 2, 2
MODULES = CONTEXTS * REGIONS
EXAMPLES, EXAMPLE_SPACING = 4000, 0.05  # the random actions last 200 s
NONE = -1


# The NGNet. With 15 columns TD learning diverges in wind; with an odd number a kink of the gradient
# lies at rest, and the torque chatters there.
_ROWS, _COLUMNS, _WIDTH = 12, 10, 0.6
_REGION_WIDTH = 0.4  # rad


class Tuning(NamedTuple):
    """docs/reproduction.md says how these were chosen."""

    horizon: float = 1.0  # τ, s
    td_variance: float = 0.01  # (σᶜ)², in squared half ranges of the reward
    td_memory: float = 0.9  # αᶜ, per second
    present_weight: float = 0.0  # 1 counts the present TD error in full, as equation 2.8 does
    usage_power: float = 3.0  # of the prior C.4; at 1 a module that strays into a context stays
    learning_rate: float = 10.0  # η of an inexperienced module
    rate_halving: float = 3000.0  # s of a module's experience that halve η
    trace_time: float = 0.1  # κ, s
    noise: float = 0.4  # of the torque limit
    noise_halving: float = 1000.0  # s of a module's experience
    noise_memory: float = 0.5  # s
    split_after: float = 20.0  # s that a module must have led a second pair; 0 never splits


_NEVER = 1e9  # s
TUNINGS = {
    "paper": Tuning(),
    "flat": Tuning(learning_rate=100.0, rate_halving=_NEVER, noise_halving=30_000.0),
    "mmrl": Tuning(learning_rate=40.0, rate_halving=_NEVER, noise_halving=30_000.0),
    "cdrl-4": Tuning(learning_rate=40.0, rate_halving=_NEVER, noise_halving=5000.0),
    "cdrl-16": Tuning(rate_halving=_NEVER),
}
# The (reward, forward) module that each RL module of a baseline is tied to.
_TIES = {
    "paper": [(NONE, NONE)] * MODULES,
    "flat": [(NONE, NONE)],
    "mmrl": [(NONE, j) for j in range(MODULES)],
    "cdrl-4": [(i, i) for i in range(MODULES)],
    "cdrl-16": [(i, j) for i in range(MODULES) for j in range(MODULES)],
}

_TUNING = layout(**dict.fromkeys(Tuning._fields, float))

_EXAMPLE = layout(angle=float, velocity=float, torque=float, target=float, first=bool)
_DRAFT = layout(REGRESSION, REGION)
_PROGRESS = layout(
    is_forward=bool,
    count=int,  # examples gathered
    run=int,  # of them in the open segment
    wait=float,  # s until the next is taken
    cursor=int,
    passes=int,
    squares=float,
    weight=float,
    fitted=bool,
)
_LEARNER = layout(reward=int, forward=int, experience=float, torque=float)
_STEP = layout(
    INTAKE,
    by_td_error=bool,
    # Where the last tick took its TD errors, for `learn`.
    valued=bool,
    rows=(int, TAPS),
    column=int,
    by_row=(float, TAPS),
    by_column=(float, TAPS),
    # Set when the models are fitted.
    reward_size=float,
    lowest=float,
    highest=float,
    until_review=float,
)


class LocalBank(NamedTuple):
    """What goes with the `MODEL`s of a reward or forward bank."""

    regions: Array
    examples: Array
    drafts: Array  # the models and regions of the EM pass under way
    progress: Record


class Own(NamedTuple):
    tuning: Record
    conduct: Record  # caution.CAUTION
    step: Record
    reward: LocalBank
    forward: LocalBank
    learners: Array  # one for each RL module
    trace: Array  # e of equation D.6, which is the same for all modules


def allocate_paper(settings: AgentSettings) -> State:
    if settings.travel is not None:
        raise InputError(f"method {settings.method} needs continuous travel: it explores at random")
    tuning, ties = TUNINGS[settings.method], _TIES[settings.method]
    lattice = make_lattice(_ROWS, _COLUMNS, settings.max_speed, _WIDTH)
    own = Own(
        tuning=record(_TUNING, **tuning._asdict()),
        conduct=make_caution(),
        step=record(_STEP, by_td_error=settings.method == "paper"),
        reward=_local_bank(is_forward=False),
        forward=_local_bank(is_forward=True),
        learners=np.array([(*tie, 0.0, 0.0) for tie in ties], _LEARNER),
        trace=np.zeros((lattice.rows, lattice.columns)),
    )
    return allocate(settings, Banks(MODULES, MODULES, len(ties)), lattice, own)


def _local_bank(is_forward: bool) -> LocalBank:
    regions = np.zeros(MODULES, REGION)
    regions["centre"], regions["width"] = [0.0, math.pi] * CONTEXTS, _REGION_WIDTH
    progress = record(_PROGRESS, is_forward=is_forward)
    return LocalBank(regions, np.zeros(EXAMPLES, _EXAMPLE), np.zeros(MODULES, _DRAFT), progress)
