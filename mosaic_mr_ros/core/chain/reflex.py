"""What moves a chain that has no model yet, and what keeps every command within the limits."""

import math

import numpy as np

from mosaic_mr_ros.core.chain.dynamics import SYSTEM, equations, gain, rates
from mosaic_mr_ros.core.chain.joints import EACH_JOINT, MAX_STATES
from mosaic_mr_ros.core.control.exploration import uniform
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import matrix, only, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

# Pulses. They begin small, since a link may be very light.
SMALLEST, LARGEST, _GROWTH = 0.04, 0.6, 9.0  # shares of the limit; per second
_SHORTEST, _LONGEST = 0.06, 0.3  # s
_LIVELY = 0.15  # share of `max_speed` at which a pulse has done enough
# Brakes.
_BLIND_SPEED, _TOP_SPEED = 0.3, 0.9  # shares of `max_speed`: without a model, and with one
_BLIND_APPROACH = 3.0  # per second: the speed allowed towards an end, over its distance
_BRAKING = 0.5  # share of a drive that is counted on to stop its joint
_RESPONSE, _RESPONSE_TICKS = 0.03, 1.5  # time in which an excess of speed is taken off: s, ticks
_ROW, _FADING = 0.039, 0.95  # s over which the blind estimate takes accelerations; its memory

REFLEX = layout(
    random=np.uint64,  # the generator's state
    amplitude=EACH_JOINT,  # these are for each input
    sign=EACH_JOINT,
    age=EACH_JOINT,  # of the pulse, s
    length=EACH_JOINT,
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
        brisk = reflex.sign[index] * speed > _LIVELY
        growth = math.exp(_GROWTH * chain.period)
        if brisk and reflex.age[index] < 2 * _SHORTEST:
            growth = 0.5
        elif abs(speed) > _LIVELY / 2:
            growth = 1.0
        reflex.amplitude[index] = min(max(reflex.amplitude[index] * growth, SMALLEST), LARGEST)
        if brisk or reflex.age[index] >= reflex.length[index]:
            lean = 2 * uniform(reflex) - 1 - reflex.sign[index] / 2 - 2 * speed / _LIVELY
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
def brake(
    chain: Record, model: Record, sound: bool, reflex: Record, state: Array, command: Array
) -> None:
    """Change a command as little as lets each driven joint stop within its travel and speed."""
    count, inputs = chain.joints, chain.inputs
    start, probe, rate = vector(MAX_STATES), vector(MAX_JOINTS), vector(MAX_STATES)
    mass = matrix(MAX_JOINTS, SYSTEM)
    time = max(_RESPONSE, _RESPONSE_TICKS * chain.period) * (1 if sound else 2)
    # Lane 0 has the accelerations under the command, and the next ones with 1 added to an input.
    for index in range(inputs):
        probe[index] = command[index] + only(index + 1, 1.0, 0.0)
    if sound:
        for axis in range(2 * count):
            start[axis] = state[axis]
        rates(chain, model, start, probe, time, rate)
        equations(model, start, mass)
    for index in range(inputs if not sound else 0):
        joint = chain.drives[index]
        guess = (SMALLEST * chain.max_speed[joint] / time) ** 2
        size = math.sqrt((reflex.jerks[index] + guess) / (reflex.steps[index] + SMALLEST**2))
        rate[count + joint] = size * (1 - 2 * reflex.reversed[index]) * probe[index]
    for _ in range(2 * inputs - 1):
        for index in range(inputs):
            joint = chain.drives[index]
            ahead = state[joint] - chain.middle[joint] + time * state[count + joint] / 2
            limit = chain.reach[joint] - chain.margin[joint] / 2
            power = abs(gain(model, model.weights, index)) / model.scale[joint] if sound else 0.0
            # A pole that swings on a joint rocks it, but takes it nowhere: its momentum counts.
            carried = 0.0
            for pole in range(joint + 1, count if sound else 0):
                if not chain.driven[pole]:
                    carried += mass[joint, pole][0] / model.scale[joint] * state[count + pole]
            if carried:  # by then the drive alone will have changed that momentum
                driven = gain(model, model.weights, index) / model.scale[joint] * command[index]
                carried += time * (driven - rate[count + joint][0])
            upper = _allowed(chain.max_speed[joint], limit - ahead, power, carried, time)
            lower = -_allowed(chain.max_speed[joint], limit + ahead, power, -carried, time)
            accelerations = rate[count + joint]
            speed = state[count + joint] + time * accelerations[0]
            step = (
                (min(max(speed, lower), upper) - speed)
                / time
                / (accelerations[index + 1] - accelerations[0])
            )
            step = min(max(command[index] + step, -1.0), 1.0) - command[index]
            command[index] += step
            for other in range(inputs):
                axis = count + chain.drives[other]
                rate[axis] += step * (rate[axis][index + 1] - rate[axis][0])


@inner
def _allowed(max_speed: float, distance: float, power: float, carried: float, time: float) -> float:
    """The speed towards an end. `power` is the drive's acceleration, or 0 if that is unknown."""
    if not power:
        return min(_BLIND_SPEED * max_speed, max(_BLIND_APPROACH * distance, -_LIVELY * max_speed))
    stoppable = math.sqrt(2 * _BRAKING * power * max(distance, 0.0)) - carried
    speed = min(max(stoppable, 0.0), distance / (3 * time), _TOP_SPEED * max_speed)
    return max(speed, -_LIVELY * max_speed)
