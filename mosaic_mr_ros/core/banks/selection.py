"""The bank of RL modules: which (reward, forward) pair each serves, and their selection."""

import math
from typing import NamedTuple

import numpy as np

from mosaic_mr_ros.core.banks import responsibility
from mosaic_mr_ros.core.banks.responsibility import BELIEF, NEGLIGIBLE
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.state import Array, Banks, Record, layout

NONE = -1
_LEAST_SHARE = 1e-3  # of the usage prior, or an unused module could never be chosen
_FIRST_USAGE = 5.0  # s credited to a module on the pair that it is made for
_TD_DEVIATION = 0.03  # σ of equation 2.8, in sizes of the reward
_BLEND_DEVIATION = 0.35  # what is added to it under a blend of plants, on which no module plans
_TD_DECAY = 0.6  # a tick, so that a switch takes two or three
_TD_FLOOR = 16.0  # nats: enough to overrule the usage prior

CONTROL = layout(
    BELIEF,
    td_error=float,
    residual=float,  # the TD error that its own planning has left
    reward=int,  # the pair that it is made for
    forward=int,
)


class ControlBank(NamedTuple):
    modules: Array  # CONTROL
    usage: Array  # Λ of equation C.3, s: [reward, forward, control]
    assigned: Array  # [reward, forward]: the module that is planned for the pair, or NONE


def make_control_bank(caps: Banks) -> ControlBank:
    return ControlBank(np.zeros(caps.control, CONTROL), np.zeros(caps), np.full(caps[:2], NONE))


@inner
def select(
    control: ControlBank, reward: Array, forward: Array, reward_size: float, weight: float
) -> None:
    """Equations 2.7 and 2.8, from the modules' TD errors. With no `weight`, usage decides."""
    doubt = 1.0
    for model in forward:
        doubt -= model.responsibility**2
    spread = reward_size**2 * (_TD_DEVIATION**2 + _BLEND_DEVIATION**2 * doubt) + 1e-18
    for module in control.modules:
        if module.active:
            variance = spread + module.residual**2
            module.log_likelihood = weight * responsibility.heavy_tailed(module.td_error, variance)
    set_usage_prior(control, reward, forward)
    responsibility.update_responsibilities(control.modules, _TD_DECAY, _TD_FLOOR)


@inner
def set_usage_prior(control: ControlBank, reward: Array, forward: Array) -> None:
    """Equation C.4, with each pair's counts as shares, so that a common pair drowns no rare one."""
    modules, usage, _ = control
    for module in modules:
        module.log_prior = _LEAST_SHARE
    for i in range(len(reward)):
        for j in range(len(forward) if reward[i].responsibility > NEGLIGIBLE else 0):
            if forward[j].responsibility > NEGLIGIBLE:
                total = 1e-9
                for k in range(len(modules)):
                    total += usage[i, j, k]
                weight = reward[i].responsibility * forward[j].responsibility / total
                for k in range(len(modules)):
                    modules[k].log_prior += weight * usage[i, j, k]
    for module in modules:
        module.log_prior = math.log(module.log_prior) if module.active else 0.0


@inner
def count_usage(control: ControlBank, reward: Array, forward: Array, dt: float) -> None:
    """Equation C.3."""
    for i in range(len(reward)):
        for j in range(len(forward) if reward[i].responsibility > NEGLIGIBLE else 0):
            if forward[j].responsibility > NEGLIGIBLE:
                time = reward[i].responsibility * forward[j].responsibility * dt
                for k in range(len(control.modules)):
                    control.usage[i, j, k] += time * control.modules[k].responsibility


@inner
def assign(control: ControlBank, i: int, j: int, slot: int) -> int:
    """Start a module for a pair. Returns the nearest one: same goal first, then same plant."""
    modules, nearest, closeness = control.modules, slot, -1
    for k in range(len(modules)):
        shared = 2 * (modules[k].reward == i) + (modules[k].forward == j)
        if modules[k].active and shared > closeness:
            nearest, closeness = k, shared
        control.usage[i, j, k] = _FIRST_USAGE if k == slot else 0.0
    modules[slot].reward, modules[slot].forward, control.assigned[i, j] = i, j, slot
    responsibility.occupy(modules, slot)
    return nearest


@inner
def recycle(control: ControlBank) -> int:
    """Free the slot of the least used module, whose plan can be made again."""
    slot, least = NONE, math.inf
    for k in range(len(control.modules)):
        used = control.usage[control.modules[k].reward, control.modules[k].forward, k]
        if used < least:
            slot, least = k, used
    dismiss(control, slot, NONE)
    return slot


@inner
def dismiss(control: ControlBank, slot: int, heir: int) -> None:
    """Free a slot, leaving its pairs and its usage to `heir` unless that is NONE."""
    modules, usage, assigned = control
    for i in range(assigned.shape[0]):
        for j in range(assigned.shape[1]):
            if assigned[i, j] == slot:
                assigned[i, j] = heir
            if heir != NONE:
                usage[i, j, heir] += usage[i, j, slot]
            usage[i, j, slot] = 0.0
    modules[slot].td_error = 0.0
    responsibility.vacate(modules, slot)


@inner
def _is_gone(model: Record, partner: Record) -> bool:
    """A model on trial has met only the present partner: any other knew its slot's last holder."""
    return not model.active or (model.on_trial and partner.responsibility < NEGLIGIBLE)


@inner
def prune(control: ControlBank, reward: Array, forward: Array) -> None:
    """Dismiss the modules of models that were retired or recycled, and undo stale merges."""
    for i in range(len(reward)):
        for j in range(len(forward)):
            k = control.assigned[i, j]
            if k == NONE:
                continue
            if control.modules[k].reward != i or control.modules[k].forward != j:
                control.assigned[i, j] = NONE
            elif _is_gone(reward[i], forward[j]) or _is_gone(forward[j], reward[i]):
                dismiss(control, k, NONE)
