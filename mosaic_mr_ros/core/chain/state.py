"""All that a chain's agent holds."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks.selection import ControlBank, make_control_bank
from mosaic_mr_ros.core.chain import dynamics, joints, momentum, reflex, reward
from mosaic_mr_ros.core.chain.bank import Bank, make_bank
from mosaic_mr_ros.core.chain.cost import REST
from mosaic_mr_ros.core.chain.observer import OBSERVER
from mosaic_mr_ros.core.chain.policy import POLICY
from mosaic_mr_ros.core.chain.stall import STALL
from mosaic_mr_ros.core.chain.tick import STATUS
from mosaic_mr_ros.core.chain.trajectory import PLAN
from mosaic_mr_ros.core.jit import Handle, borrow, kernel
from mosaic_mr_ros.core.mechanism import Mechanism
from mosaic_mr_ros.core.settings import ChainSettings
from mosaic_mr_ros.core.state import Array, Banks, Record, record


class State(NamedTuple):
    chain: Record
    sensors: Array
    reading: Record
    windows: Record
    reward: Bank
    forward: Bank
    control: ControlBank
    rests: Array  # one for each RL module
    plan: Record
    policy: Record
    observer: Record
    reflex: Record
    stall: Record
    status: Record


def allocate(settings: ChainSettings) -> State:
    chain = joints.make_chain(settings.mechanism())
    caps = Banks(*(getattr(settings, f"max_{bank}_modules") for bank in Banks._fields))
    state = State(
        chain,
        np.zeros(chain["joints"], joints.SENSOR),
        record(joints.READING),
        record(momentum.WINDOWS),
        make_bank(reward.make_reward_basis(chain), caps.reward, rows=1, links=2),
        make_bank(
            dynamics.make_forward_basis(chain), caps.forward, rows=chain["joints"] + 1, links=1
        ),
        make_control_bank(caps),
        np.zeros(caps.control, REST),
        record(PLAN),
        record(POLICY),
        record(OBSERVER),
        record(reflex.REFLEX, random=settings.seed),
        record(STALL),
        record(STATUS),
    )
    set_limits(state, settings.mechanism())
    return state


def set_limits(state: State, mechanism: Mechanism) -> None:
    chain, limits = state.chain, state.sensors["limits"]
    joints.set_limits(chain, mechanism)
    limits["torque_limit"], limits["period"] = 1.0, chain["period"]
    limits["max_speed"] = chain["max_speed"][: len(limits)]
    widest = math.pi / (2 - chain["revolute"])  # half a turn, or half a usual track
    for model in (state.reward.model, state.forward.model):
        model["middle"], model["extent"] = (
            chain["middle"],
            np.minimum(chain["reach"] - chain["margin"], widest),
        )


@kernel
def hold(state: State) -> tuple[Handle, Handle, Handle]:
    """For the whole and for two banks. In `jit.hold`'s cache, they would load with one joint."""
    borrowed = borrow(state)
    return Handle(borrowed), Handle(borrowed.reward), Handle(borrowed.forward)
