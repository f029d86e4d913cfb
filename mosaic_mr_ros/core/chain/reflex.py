"""What moves a chain that has no model yet, and the rough gain of each drive that this shows."""

import math

import numpy as np

from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.control.exploration import uniform
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

# Pulses. They begin small, since a link may be very light.
SMALLEST, LARGEST, _GROWTH = 0.04, 0.6, 9.0  # shares of the limit; per second
_SHORTEST, _LONGEST = 0.06, 0.3  # s
LIVELY = 0.15  # share of `max_speed` at which a pulse has done enough
_ROW, _FADING = 0.039, 0.95  # s over which the blind estimate takes accelerations; its memory

REFLEX = layout(
    random=np.uint64,  # the generator's state
    amplitude=EACH_JOINT,  # these are for each input
    sign=EACH_JOINT,
    age=EACH_JOINT,  # of the pulse, s
    length=EACH_JOINT,
    usual=EACH_JOINT,  # the recent mean of the command
    authority=EACH_JOINT,  # the acceleration that the brake expects of a whole command
    insistence=EACH_JOINT,  # what the brake adds, since its model's answer was too weak
    reversed=(int, MAX_JOINTS),
    time=float,  # the rest estimates each drive's gain without a model
    impulse=EACH_JOINT,
    change=EACH_JOINT,
    command=EACH_JOINT,
    acceleration=EACH_JOINT,
    steps=EACH_JOINT,
    jerks=EACH_JOINT,
)


@inner
def pulses(chain: Record, reflex: Record, state: Array, share: float, command: Array) -> None:
    """Add `share` of a random square wave, which grows until its joint moves briskly."""
    count, room = chain.joints, 1.0
    for joint in range(count):
        # A passive joint cannot be braked, so it must not be driven near its limits.
        used = max(
            abs(state[count + joint]) / chain.max_speed[joint],
            abs(state[joint] - chain.middle[joint]) / chain.reach[joint],
        )
        room = room if chain.driven[joint] else min(room, max(2 - 3 * used, 0.0))
    for index in range(chain.inputs):
        joint = chain.drives[index]
        speed = state[count + joint] / chain.max_speed[joint] * (1 - 2 * reflex.reversed[index])
        brisk = reflex.sign[index] * speed > LIVELY
        growth = math.exp(_GROWTH * chain.period)
        if brisk and reflex.age[index] < 2 * _SHORTEST:
            growth = 0.5
        elif abs(speed) > LIVELY / 2:
            growth = 1.0
        reflex.amplitude[index] = min(max(reflex.amplitude[index] * growth, SMALLEST), LARGEST)
        if brisk or reflex.age[index] >= reflex.length[index]:
            lean = 2 * uniform(reflex) - 1 - reflex.sign[index] / 2 - 2 * speed / LIVELY
            reflex.sign[index], reflex.age[index] = math.copysign(1.0, lean), 0.0
            reflex.length[index] = _SHORTEST + (_LONGEST - _SHORTEST) * uniform(reflex) ** 2
        reflex.age[index] += chain.period
        command[index] += share * room * reflex.sign[index] * reflex.amplitude[index]


@inner
def gauge(chain: Record, reflex: Record, reading: Record, dt: float) -> None:
    """Compare how accelerations and commands vary. Noise and loads only overstate the gain."""
    reflex.time += dt
    for index in range(chain.inputs):
        axis = chain.joints + chain.drives[index]
        reflex.impulse[index] += dt * reading.applied[index] / chain.torque_limit[index]
        reflex.change[index] += reading.state[axis] - reading.before[axis]
        if reflex.time > _ROW:
            command, acceleration = (
                reflex.impulse[index] / reflex.time,
                reflex.change[index] / reflex.time,
            )
            reflex.steps[index] = (
                _FADING * reflex.steps[index] + (command - reflex.command[index]) ** 2
            )
            reflex.jerks[index] = (
                _FADING * reflex.jerks[index] + (acceleration - reflex.acceleration[index]) ** 2
            )
            reflex.command[index], reflex.acceleration[index] = command, acceleration
            reflex.impulse[index] = reflex.change[index] = 0.0
    reflex.time *= reflex.time <= _ROW


@inner
def blind_gain(chain: Record, reflex: Record, index: int, time: float) -> float:
    """At first, one under which the drive would take `time` to reach `max_speed`."""
    guess = (SMALLEST * chain.max_speed[chain.drives[index]] / time) ** 2
    size = math.sqrt((reflex.jerks[index] + guess) / (reflex.steps[index] + SMALLEST**2))
    return size * (1 - 2 * reflex.reversed[index])
