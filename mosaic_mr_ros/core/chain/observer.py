"""The state now: noisy samples filtered through the forward model, and moved on by its delay."""

import math

from mosaic_mr_ros.core.chain.dynamics import advance
from mosaic_mr_ros.core.chain.joints import EACH_JOINT, MAX_STATES, STATE, mean_command
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import Block, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record, layout

_MOST_TRUST = 0.8  # share of an innovation that may be put down to the sensor
_ADAPTATION, _AVERAGING = 0.03, 0.05  # rates a tick: of that share, and of the variance
_NEWS = 9.0  # variances from which an innovation is taken nearly whole
_ALARMING, _CALMING = 0.07, 0.2  # share of `max_speed` missed in a tick; s in which that fades
_MISSING = 0.02  # s in which a missed acceleration is believed
_SHORTEST_DELAY = 1e-3  # s that are worth a prediction

OBSERVER = layout(
    present=STATE,
    ignored=STATE,  # the part of the last sample that was taken for noise
    trust=STATE,  # the share of each innovation that is ignored
    innovation=STATE,
    variance=STATE,
    missed=EACH_JOINT,  # the acceleration that the model has lately left out
    alarm=float,  # from 0 to 1: how badly speeds have lately been mispredicted
)


@inner
def observe(
    chain: Record, model: Record, reading: Record, dt: float, sound: bool, observer: Record
) -> bool:
    """Returns whether the model is still `sound`. If it is not, the sample is taken as it is.

    No noise is assumed. A filter is right when its innovations are white, so each axis is trusted
    more while they alternate in sign, and less while they keep it.
    """
    size, state = 2 * chain.joints, vector(MAX_STATES)
    for axis in range(size):
        state[axis] = reading.before[axis] - observer.ignored[axis]
    observer.alarm *= math.exp(-chain.period / _CALMING)
    predicts = sound and reading.continues
    sound &= not predicts or _predict(chain, model, reading, model.delay, dt, state)
    for axis in range(size):
        ignored, innovation = 0.0, reading.state[axis] - state[axis][0]
        if axis >= chain.joints:
            change = (innovation - observer.ignored[axis]) / dt if predicts and sound else 0.0
            _note_miss(chain, axis - chain.joints, change, observer)
        if predicts and sound:
            usual = observer.variance[axis] + 1e-18
            agreement = min(max(innovation * observer.innovation[axis] / usual, -2.0), 2.0)
            trust = min(max(observer.trust[axis] - _ADAPTATION * agreement, 0.0), _MOST_TRUST)
            ignored = innovation * trust / (1 + (innovation**2 / (_NEWS * usual)) ** 2)
            observer.trust[axis], observer.innovation[axis] = trust, innovation
            observer.variance[axis] += _AVERAGING * (innovation**2 - usual)
        observer.ignored[axis], state[axis] = ignored, reading.state[axis] - ignored
    if sound and model.delay > _SHORTEST_DELAY:
        sound = _predict(chain, model, reading, 0.0, model.delay, state)
    for axis in range(size):
        observer.present[axis] = state[axis][0] if sound else reading.state[axis]
    return sound


@inner
def _note_miss(chain: Record, joint: int, acceleration: float, observer: Record) -> None:
    """A force that the model lacks is no cause for alarm once it is steady."""
    news = acceleration - observer.missed[joint]
    observer.missed[joint] += news / (1 + _MISSING / chain.period)
    share = abs(news) * chain.period / chain.max_speed[joint]
    observer.alarm = max(observer.alarm, min(share / _ALARMING - 1, 1.0))


@inner
def _predict(
    chain: Record, model: Record, reading: Record, age: float, span: float, state: Block
) -> bool:
    """Move on under past commands. False if that ends a whole `max_speed` from the sample."""
    command, credible = vector(MAX_JOINTS), True
    for index in range(chain.inputs):
        command[index] = mean_command(reading, index, age, span)
    advance(chain, model, state, command, span)
    for axis in range(2 * chain.joints):
        credible &= abs(state[axis][0] - reading.state[axis]) < chain.max_speed[axis % chain.joints]
    return credible
