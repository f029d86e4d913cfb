"""The state of the `cmrl` family."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.local.caution import make_caution
from mosaic_mr_ros.core.local.intake import INTAKE
from mosaic_mr_ros.core.local.models import LEVEL, REGION
from mosaic_mr_ros.core.ngnet import make_lattice
from mosaic_mr_ros.core.samples import reward_scale
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import (
    FEATURES,
    MODEL,
    Array,
    Banks,
    Record,
    State,
    allocate,
    layout,
    record,
)

# Each bank's first modules are for the top half of the circle and the rest for the bottom.
# Within a half the reward models compete, and controller k is made for top model k.
RIVALS = 3
SIZES = Banks(reward=2 * RIVALS, forward=2, control=RIVALS)
TRIAL = 5.0  # s
HORIZON = 2.0  # τ, s

_ROWS, _COLUMNS, _WIDTH, _WARP = 96, 51, 0.6, 0.7
_REGION_WIDTH = 0.5  # rad
_TD_DEVIATION = 0.04  # σ_c, in sizes of the reward

_STEP = layout(INTAKE, weighted=bool, td_deviation=float)  # weighted: not by triplets
_SCHEDULE = layout(
    elapsed=float,  # s learnt from in this trial
    due=bool,  # a trial has ended and its update has not begun
    updates=int,
    rows_left=int,  # of the update under way
)
_PLAN = layout(stride=int, rows=int, squares=float)  # of a controller's update, and its TD errors


class Own(NamedTuple):
    step: Record
    caution: Record
    schedule: Record
    plans: Array
    reward_regions: Array
    forward_regions: Array
    links: Array  # [top, bottom]: ticks near the horizontal at which both reward models led
    # The models as they stood after the last trial: [controller, half] and [half].
    planned_reward: Array
    planned_forward: Array


def allocate_cmrl(settings: AgentSettings) -> State:
    if settings.travel is not None:
        raise InputError(f"method {settings.method} needs continuous travel: it explores at random")
    own = Own(
        step=record(_STEP, weighted=settings.method != "cmrl"),
        caution=make_caution(),
        schedule=record(_SCHEDULE),
        plans=np.zeros(SIZES.control, _PLAN),
        reward_regions=_halves(SIZES.reward),
        forward_regions=_halves(SIZES.forward),
        links=np.zeros((RIVALS, RIVALS)),
        planned_reward=np.zeros((SIZES.control, 2), MODEL),
        planned_forward=np.zeros(SIZES.forward, MODEL),
    )
    lattice = make_lattice(_ROWS, _COLUMNS, settings.max_speed, _WIDTH, _WARP)
    state = allocate(settings, SIZES, lattice, own)
    scale, fall = reward_scale(state.limits), settings.max_speed**2 / 4
    own.step["td_deviation"] = _TD_DEVIATION * scale
    _start(state.reward, scale * np.array([1.0, 1.0, 0.5]))
    _start(
        state.forward,
        fall * np.array([0.1, 1, 0.1 / settings.max_speed, 2 / settings.torque_limit]),
    )
    # Optimism, so that a half that it has never reached is worth reaching.
    state.reward["weights"][:, LEVEL] = scale
    return state


def _halves(count: int) -> Array:
    regions = np.zeros(count, REGION)
    regions["centre"], regions["width"] = np.repeat([0.0, math.pi], count // 2), _REGION_WIDTH
    return regions


def _start(modules: Array, deviations: Array) -> None:
    modules["active"] = True
    modules["covariance"] = np.diag(np.pad(deviations, (0, FEATURES - len(deviations))) ** 2)
