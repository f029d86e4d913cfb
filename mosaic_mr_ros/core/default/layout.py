"""The part of the state that only the `default` method has."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.default import features
from mosaic_mr_ros.core.lookahead import Transition
from mosaic_mr_ros.core.ngnet import TAPS, make_lattice
from mosaic_mr_ros.core.samples import reward_scale
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import (
    MODEL,
    VECTOR,
    Array,
    Banks,
    Record,
    State,
    allocate,
    layout,
    record,
)

ROWS_PER_TURN = 176
COLUMNS = 73
WIDTH = 0.52  # narrower bases ripple, wider ones blur
WARP = 0.75
HELD = 24  # samples that can wait while the context is in doubt
CANDIDATE, OLDER, NEWER = range(3)  # the hypothesis of a new context; earlier fits of the owner
HISTORY = 64  # ticks of torque, enough for the longest delay at the shortest period

# One sample for a bank of models.
OBSERVATION = layout(
    features=VECTOR,
    target=float,
    slack=float,  # variance allowed for what no model of this form captures
    jolts=float,  # as in MOTION
    moving=bool,  # fast, or jolted
    still=bool,
)
# The latest sample of a bank, and what the bank knows of its noise and of newcomers.
LEARNER = layout(
    latest=OBSERVATION,
    duration=float,  # of a forward sample
    speed=float,  # its mean
    pending=bool,  # not yet offered to the models
    founding=bool,  # the first module is still being fitted to all its samples at once
    most_noise=float,
    noise=float,  # variance
    looseness=float,  # learnt factor on the slack
    jitter=float,  # variance of the moment at which a torque takes effect, ms²
    quiet=int,  # samples in a row with far less error than `noise`
    owner=int,  # the module in charge at the last sample, or -1
    tenure=int,  # samples since it took charge
    held=int,  # samples since the candidate was started; 0 when there is none
    novelty=float,  # the candidate's log likelihood ratio against the best module
    last_error=float,
    drift=float,  # running mean of whether the owner's errors keep their sign
    full=bool,
    mixture=VECTOR,
    size=float,  # of the mixture; see features.size
    first_spread=VECTOR,
    change_spread=VECTOR,
    relevance=VECTOR,
)
# What is kept about each reward or forward module beside its regression.
STANDING = layout(
    young=bool,  # on probation: explored around, and dropped if it stops predicting
    age=int,  # samples in charge while young
    merit=float,  # nats gained over the other modules while young
    planned=VECTOR,  # the weights that plans are made for
    version=int,  # of `planned`
)
# The trajectory since the last forward sample.
MOTION = layout(
    known=bool,
    angle=float,
    velocity=float,
    duration=float,
    jolts=float,  # sum of the squared steps of torque
    turn=float,
    change=float,  # of velocity
    integral=VECTOR,
    newest=int,
    intervals=(float, HISTORY),
    torques=(float, HISTORY),  # as shares of the limit
)
CONDUCT = layout(
    learning=bool,  # learn() was called since the last tick
    has_goal=bool,
    uncounted=float,  # s not yet added to the usage
    reach=float,  # of the first exploration, as a share of the limit
    blind=float,  # s that it has lasted
    sign=float,
    hold=float,  # s until the next sign
    unanswered=float,  # s at full amplitude with the rod still
    start_angle=float,
    trusted=VECTOR,  # the forward mixture when a mature module was last in charge
    ignored=float,  # s for which the motion has contradicted a large torque
    stall=float,  # s of zero torque still to go
)
PLAN = layout(
    reward=int,  # the pair that an RL module plans on
    forward=int,
    reward_version=int,
    forward_version=int,
    residual=float,  # Bellman error of its last improvement, per second
    cycles=int,  # since its models changed
    settled=bool,
)
PLANNER = layout(step=float, job=int, phase=int, cursor=int, idle=bool, full=bool)
# Where the policy leads from one centre, and what it earns on the way.
OUTCOME = layout(
    rows=(np.uint16, TAPS),
    column=np.uint16,
    by_row=(np.float32, TAPS),
    by_column=(np.float32, TAPS),
    reward=np.float32,
)


class Bank(NamedTuple):
    learner: Record
    standing: Array
    spare: Array  # MODEL: CANDIDATE, OLDER, NEWER
    held: Array  # OBSERVATION


class Own(NamedTuple):
    reward: Bank
    forward: Bank
    motion: Record
    conduct: Record
    planner: Record
    plans: Array
    server: Array  # [reward, forward]: the RL module that fits the pair, or -1
    policy: Array  # [control, row, column]: greedy torque at each centre, as a share of the limit
    transitions: Array  # the planner's work in progress: [row, column]
    outcomes: Array
    backups: Array


def allocate_default(settings: AgentSettings) -> State:
    sizes = Banks(
        settings.max_reward_modules, settings.max_forward_modules, settings.max_control_modules
    )
    turns = (settings.travel[1] - settings.travel[0]) / math.tau if settings.travel else 1.0
    shape = (round(ROWS_PER_TURN * max(turns, 1.0)), COLUMNS)
    lattice = make_lattice(*shape, settings.max_speed, WIDTH, WARP, settings.travel)
    state = allocate(settings, sizes, lattice, None)
    own = Own(
        reward=_bank(sizes.reward, features.reward_priors(reward_scale(state.limits))),
        forward=_bank(sizes.forward, features.forward_priors(settings)),
        motion=record(MOTION),
        conduct=record(CONDUCT),
        planner=record(PLANNER, step=settings.period, job=-1),
        plans=np.zeros(sizes.control, PLAN),
        server=np.full((sizes.reward, sizes.forward), -1),
        policy=np.zeros((sizes.control, *shape), np.float32),
        transitions=np.zeros((*shape, len(Transition._fields))),
        outcomes=np.zeros(shape, OUTCOME),
        backups=np.zeros(shape),
    )
    return state._replace(own=own)


def _bank(cap: int, priors: features.Priors) -> Bank:
    learner = record(
        LEARNER,
        looseness=1.0,
        jitter=1.0,
        owner=-1,
        noise=priors.most_noise / 25,
        **priors._asdict(),
    )
    return Bank(learner, np.zeros(cap, STANDING), np.zeros(3, MODEL), np.zeros(HELD, OBSERVATION))
