"""A chain's limits in the agent's own units, and which of its samples can be true.

A revolute joint is in radians from the middle of its travel. A prismatic one is scaled to look
like one, and a command is a share of its limit. A state is the positions, then the velocities.
"""

import math

from mosaic_mr_ros.core import lanes
from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.encoder import ENCODER, difference
from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.lanes import Lanes
from mosaic_mr_ros.core.mechanism import LIMITS, MAX_JOINTS, Mechanism
from mosaic_mr_ros.core.sample import (
    INTAKE,
    Sample,
    follows,
    is_a_step,
    jumps,
    state_is_credible,
)
from mosaic_mr_ros.core.state import Array, Record, layout, record

MAX_STATES = 2 * MAX_JOINTS
EACH_JOINT, STATE = (float, MAX_JOINTS), (float, MAX_STATES)

_HALF_TRACK = math.pi / 2  # so that the ends of a track are half a wave apart
_CROSSING = 0.25  # s at `max_speed` that make a unit, where the track is long or has no ends
_OVERSHOOT = 0.5  # rad beyond the travel that are not taken for another turn
_MARGIN, _WIDEST_MARGIN = 0.08, 0.25  # from each end, that plans keep: share of the travel; rad
_KEPT = 64  # commands, enough for the longest delay at the shortest period
_LATENESS = 3.0  # s in which a long tick is forgotten

CHAIN = layout(
    joints=int,
    inputs=int,
    period=float,
    drives=(int, MAX_JOINTS),  # the joint of each input
    torque_limit=EACH_JOINT,  # these two are for each input
    torque_cost=EACH_JOINT,
    driven=(int, MAX_JOINTS),
    revolute=(int, MAX_JOINTS),
    periodic=(int, MAX_JOINTS),  # it turns without end
    centre=EACH_JOINT,  # in the user's units, as is `unit`
    unit=EACH_JOINT,
    max_speed=EACH_JOINT,
    middle=EACH_JOINT,  # of the travel, which is 0 unless that has changed since
    reach=EACH_JOINT,  # half the travel; infinite without one
    margin=EACH_JOINT,
)
SENSOR = layout(limits=LIMITS, last=INTAKE, encoder=ENCODER)
READING = layout(
    # What `act` was given, in the user's units.
    positions=EACH_JOINT,
    velocities=EACH_JOINT,
    applied=EACH_JOINT,
    reward_positions=EACH_JOINT,
    # What is made of it.
    state=STATE,
    before=STATE,  # that of the last tick, on the same turn
    reward_state=STATE,
    placed=bool,  # joints without ends have been given a centre
    continues=bool,  # it follows from `before`
    rewardable=bool,  # no position is a glitch, so a reward can be put down to it
    commands=(float, (_KEPT, MAX_JOINTS)),  # a ring of those that were applied
    durations=(float, _KEPT),
    sent=int,
    longest=float,  # of the recent ticks, s
)


def make_chain(mechanism: Mechanism) -> Record:
    drives = [index for index, joint in enumerate(mechanism.joints) if joint.driven]
    chain = record(CHAIN, joints=len(mechanism.joints), inputs=len(drives), period=mechanism.period)
    chain["drives"][: len(drives)] = drives
    for index, joint in enumerate(mechanism.joints):
        lower, upper = joint.travel or (-math.inf, math.inf)
        track = min((upper - lower) / 2 / _HALF_TRACK, _CROSSING * joint.max_speed)
        chain["driven"][index], chain["revolute"][index] = joint.driven, joint.kind == "revolute"
        chain["centre"][index] = (lower + upper) / 2 if joint.travel else 0.0
        chain["unit"][index] = 1.0 if joint.kind == "revolute" else track
    set_limits(chain, mechanism)
    return chain


def set_limits(chain: Record, mechanism: Mechanism) -> None:
    """In the chain's units, which stay as they were first chosen."""
    for index, joint in enumerate(mechanism.joints):
        lower, upper = joint.travel or (-math.inf, math.inf)
        centre, unit = chain["centre"][index], chain["unit"][index]
        chain["middle"][index] = ((lower + upper) / 2 - centre) / unit if joint.travel else 0.0
        chain["reach"][index] = reach = (upper - lower) / 2 / unit
        chain["periodic"][index] = joint.kind == "revolute" and not joint.travel
        chain["margin"][index] = min(_MARGIN * 2 * reach, _WIDEST_MARGIN)
        chain["max_speed"][index] = joint.max_speed / unit
    for index, joint in enumerate(each for each in mechanism.joints if each.driven):
        chain["torque_limit"][index] = joint.torque_limit
        chain["torque_cost"][index] = joint.torque_cost * joint.torque_limit**2


@inner
def take(chain: Record, sensors: Array, reading: Record, dt: float, differenced: bool) -> bool:
    """Check and convert what `act` was given. False if the state cannot be true."""
    count, credible, command = chain.joints, True, 0.0
    for index in range(chain.inputs):
        share = reading.applied[index] / chain.torque_limit[index]
        reading.commands[reading.sent % _KEPT, index] = share
        command += abs(share) / chain.inputs
    reading.continues, reading.rewardable = True, True
    for joint in range(count):
        sensor, given = sensors[joint], reading.positions[joint]
        if not (reading.placed or chain.revolute[joint] or math.isfinite(chain.reach[joint])):
            chain.centre[joint] = given if math.isfinite(given) else 0.0
        position = _convert(chain, joint, given)
        velocity = reading.velocities[joint] / chain.unit[joint]
        if differenced:
            position, velocity = difference(sensor.limits, sensor.encoder, position, dt)
        sample, last = Sample(position, velocity, 0.0, dt, command, 0.0, position), sensor.last
        credible &= state_is_credible(sensor.limits, position, velocity)
        reading.continues &= follows(sensor.limits, last, sample)
        reading.before[joint] = position - wrap(position - last.angle)
        reading.before[count + joint] = last.velocity
        reading.state[joint], reading.state[count + joint] = position, velocity
        reading.reward_state[joint] = _convert(chain, joint, reading.reward_positions[joint])
        reading.reward_state[count + joint] = velocity
        judged = state_is_credible(sensor.limits, reading.reward_state[joint], 0.0)
        reading.rewardable &= judged and not jumps(last, sample)
        last.angle, last.velocity = position, velocity
    for sensor in sensors:
        sensor.last.known = credible
    reading.placed |= credible
    reading.continues &= credible
    reading.durations[reading.sent % _KEPT] = dt
    reading.longest *= math.exp(-chain.period / _LATENESS)
    reading.longest = max(reading.longest, dt if reading.continues else 0.0)
    unbroken = is_a_step(sensors[0].limits, dt) and (reading.continues or not reading.sent)
    reading.sent = reading.sent + 1 if unbroken and command < 2 else 0
    return credible


@inner
def _convert(chain: Record, joint: int, given: float) -> float:
    position = (given - chain.centre[joint]) / chain.unit[joint]
    # An angle that was wrapped out of its travel goes back on the nearest turn.
    off_middle = position - chain.middle[joint]
    wrapped = chain.revolute[joint] and abs(off_middle) > chain.reach[joint] + _OVERSHOOT
    return chain.middle[joint] + wrap(off_middle) if wrapped else position


@inner
def mean_command(reading: Record, index: int, age: float, span: float) -> float:
    """Of one input, over the `span` s that ended `age` s ago. Before the first it was zero."""
    impulse = end = 0.0
    for back in range(min(reading.sent, _KEPT)):
        slot = (reading.sent - 1 - back) % _KEPT
        start, end = end, end + reading.durations[slot]
        if start >= age + span:
            break
        impulse += reading.commands[slot, index] * max(min(end, age + span) - max(start, age), 0.0)
    return impulse / span


@hot
def can_go_slowly(chain: Record) -> bool:
    """An arm can, since each joint has a drive. A swing-up fails without its whip."""
    return chain.inputs == chain.joints


@inner
def acceleration(chain: Record, reading: Record, joint: int) -> float:
    """As measured over the last tick; 0 after a break."""
    axis, dt = chain.joints + joint, reading.durations[(reading.sent - 1) % _KEPT]
    known = reading.continues and reading.sent
    return (reading.state[axis] - reading.before[axis]) / dt if known else 0.0


@hot
def offset(chain: Record, axis: int, value: Lanes, reference: Lanes) -> Lanes:
    """From one state to another along an axis, by the shorter way round."""
    round_trip = axis < chain.joints and chain.periodic[axis]
    return lanes.wrap(value - reference) if round_trip else value - reference
