"""What keeps every command of a chain within the limits, even while its model is wrong."""

import math

from mosaic_mr_ros.core.chain.dynamics import SYSTEM, equations, gain, rates
from mosaic_mr_ros.core.chain.joints import MAX_STATES, acceleration, can_go_slowly
from mosaic_mr_ros.core.chain.reflex import LIVELY, blind_gain
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import Block, matrix, only, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record

_BLIND_SPEED, _TOP_SPEED = 0.3, 0.9  # shares of `max_speed`: without a model, and with one
_BLIND_APPROACH = 3.0  # per second: the speed allowed towards an end, over its distance
_BRAKING = 0.5  # share of a drive that is counted on to stop its joint
_RESPONSE, _RESPONSE_TICKS = 0.03, 1.5  # time in which an excess of speed is taken off: s, ticks
# An arm's joint may gain a fifth of the speed that it has left in a tick, so that it stays within
# its limit even if it has just lost four fifths of its inertia.
_CAUTIOUS_TICKS = 5.0
# A command that is made for too much inertia overshoots, and each tick by more. At full alarm it
# keeps a quarter of its departure from the recent mean: a plain lag would prolong a bad command.
_RESTRAINT, _RECENT = 0.75, 0.1  # share; s
_ALARMED = 0.3  # alarm from which the brake insists
# At first by a share of `max_speed` in a tick, too small for a light joint to chatter; then more.
_FIRST_INSISTENCE, _INSISTING = 0.07, 3.0


@inner
def brake(
    chain: Record, model: Record, status: Record, reflex: Record, observer: Record, reading: Record
) -> None:
    """Change the command as little as lets each driven joint stop within its travel and speed."""
    count, inputs, state, sound = chain.joints, chain.inputs, observer.present, status.sound
    start, probe, rate = vector(MAX_STATES), vector(MAX_JOINTS), vector(MAX_STATES)
    mass, command = matrix(MAX_JOINTS, SYSTEM), status.shares
    foresight = _foresight(chain, reading) if sound else reading.longest
    time = max(_RESPONSE, _RESPONSE_TICKS * chain.period) * (1 if sound else 2)
    # Lane 0 has the accelerations under the command, and the next ones with 1 added to an input.
    for index in range(inputs):
        probe[index] = command[index] + only(index + 1, 1.0, 0.0)
    if sound:
        for axis in range(2 * count):
            start[axis] = state[axis]
        rates(chain, model, start, probe, time, rate)
        equations(model, start, mass)
    for index in range(inputs):
        joint = chain.drives[index]
        if sound:
            rate[count + joint] += observer.missed[joint]
        else:
            extra = probe[index] - status.trusted * reflex.usual[index]
            rate[count + joint] = blind_gain(chain, reflex, index, time) * extra
    for index in range(inputs):
        accelerations = rate[count + chain.drives[index]]
        reflex.authority[index] = abs(accelerations[index + 1] - accelerations[0])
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
            speed = state[count + joint]
            upper = _allowed(chain, joint, speed, limit - ahead, power, carried, time)
            lower = -_allowed(chain, joint, -speed, limit + ahead, power, -carried, time)
            fastest = chain.max_speed[joint] * (_TOP_SPEED if sound else _BLIND_SPEED)
            upper = min(upper, _gaining(fastest - speed, time, foresight))
            lower = max(lower, -_gaining(fastest + speed, time, foresight))
            wanted = min(max(rate[count + joint][0], lower), upper)
            # What its own drive cannot do, the others must stop causing.
            for other in range(inputs if sound else 1):
                _steer(chain, joint, wanted, (index + other) % inputs, other > 0, rate, command)


@inner
def _steer(
    chain: Record, joint: int, wanted: float, index: int, eases: bool, rate: Block, command: Array
) -> None:
    """Change one input to give a joint that acceleration. If it only `eases`, towards zero."""
    rates_of, old = rate[chain.joints + joint], command[index]
    step = (wanted - rates_of[0]) / (rates_of[index + 1] - rates_of[0])
    low, high = (min(old, 0.0), max(old, 0.0)) if eases else (-1.0, 1.0)
    step = min(max(old + step, low), high) - old if math.isfinite(step) else 0.0
    command[index] += step
    for other in range(chain.inputs):
        axis = chain.joints + chain.drives[other]
        rate[axis] += step * (rate[axis][index + 1] - rate[axis][0])


@inner
def _allowed(
    chain: Record,
    joint: int,
    speed: float,
    distance: float,
    power: float,
    carried: float,
    time: float,
) -> float:
    """The acceleration towards an end of travel. `power` is the drive's, or 0 if unknown."""
    fastest = chain.max_speed[joint]
    if not power:
        approach = max(_BLIND_APPROACH * distance, -LIVELY * fastest)
        return (approach - speed) / time
    stoppable = math.sqrt(2 * _BRAKING * power * max(distance, 0.0)) - carried
    approach = max(min(max(stoppable, 0.0), distance / (3 * time)), -LIVELY * fastest)
    return (approach - speed) / time


@inner
def _gaining(left: float, time: float, foresight: float) -> float:
    """The acceleration of a joint that has so much speed `left`."""
    return left / (time if left < 0 else max(foresight, time))


@inner
def _foresight(chain: Record, reading: Record) -> float:
    """For speeds, s."""
    ticks = _CAUTIOUS_TICKS if can_go_slowly(chain) else _RESPONSE_TICKS
    return max(ticks * chain.period, reading.longest)  # a command acts until the next one comes


@inner
def restrain(chain: Record, alarm: float, reflex: Record, command: Array) -> None:
    """Hold a command back while speeds are being mispredicted."""
    for index in range(chain.inputs):
        departure = command[index] - reflex.usual[index]
        command[index] -= alarm * _RESTRAINT * departure
        reflex.usual[index] += min(chain.period / _RECENT, 0.5) * departure


@inner
def insist(
    chain: Record, status: Record, reflex: Record, observer: Record, reading: Record
) -> None:
    """Brake harder on each tick in a row that a joint runs on towards its limit of speed.

    A drive that has taken on a load may be twenty times weaker than its model.
    """
    command = status.shares
    for index in range(chain.inputs):
        joint = chain.drives[index]
        speed = observer.present[chain.joints + joint]
        gaining = acceleration(chain, reading, joint) * status.sound
        ahead = speed + _foresight(chain, reading) * gaining
        back = -math.copysign(1.0, speed) * (1 - 2 * reflex.reversed[index])
        extra = max(back * reflex.insistence[index], 0.0)
        if speed * gaining > 0 and abs(ahead) > chain.max_speed[joint]:
            first = _FIRST_INSISTENCE * chain.max_speed[joint] / chain.period
            extra = min(max(_INSISTING * extra, first / reflex.authority[index]), 2.0)
        else:
            extra /= _INSISTING
        reflex.insistence[index] = back * extra * (observer.alarm > _ALARMED)
        command[index] = min(max(command[index] + reflex.insistence[index], -1.0), 1.0)
