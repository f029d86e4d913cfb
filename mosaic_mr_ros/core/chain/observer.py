"""The state now: noisy samples filtered through the forward model, and moved on by its delay.

It is an extended Kalman filter that is told no noise. Sensor noise shows as one-step errors that
alternate in sign. The model's own error is right when the innovations are white.
"""

import math

from mosaic_mr_ros.core.chain.cost import VARIABLES
from mosaic_mr_ros.core.chain.dynamics import advance, dry_term, gain
from mosaic_mr_ros.core.chain.joints import (
    EACH_JOINT,
    MAX_STATES,
    STATE,
    can_go_slowly,
    mean_command,
)
from mosaic_mr_ros.core.chain.riccati import linearise
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import Block, matrix, vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record, layout

_AVERAGING, _ADAPTATION = 0.025, 0.15  # rates a tick: of the sensor's noise, and of the model's
_OUTLIER = 4.0  # times their mean square that the product of two errors may count for
_NOISY_ERROR = 4.0  # times a sensor's variance that it can add to a one-step error's square
_WHITE = 0.25  # correlation of innovations that is borne, since noise upsets a pole more than lag
_SUREST, _VAGUEST = -7.0, 0.0  # log of a model's variance in a tick, over that of a speed's sensor
_DRIVE_ERROR = 0.03  # share of a command that its drive may miss
_NEWS = 12.0  # variances from which an innovation is taken nearly whole
_TINY = 1e-18  # variance of an exact sensor
_ALARMING, _CALMING = 0.07, 0.2  # share of `max_speed` missed in a tick; s in which that fades
_MISSING = 0.02  # s in which a missed acceleration is believed
_SHORTEST_DELAY = 1e-3  # s that are worth a prediction

_SQUARE = (float, (MAX_STATES, MAX_STATES))
OBSERVER = layout(
    present=STATE,
    ignored=STATE,  # the part of the last sample that was taken for noise
    covariance=_SQUARE,  # of the estimate
    propagated=bool,  # that is already the next tick's
    error=STATE,  # of the last sample, as predicted from the bare one before it
    square=STATE,  # the mean square of that
    noise=STATE,  # the sensor's variance
    innovation=EACH_JOINT,  # the last one of each speed, in deviations
    doubt=EACH_JOINT,  # between _SUREST and _VAGUEST
    missed=EACH_JOINT,  # the acceleration that the model has lately left out
    alarm=float,  # from 0 to 1: how badly speeds have lately been mispredicted
)


@inner
def observe(
    chain: Record, model: Record, reading: Record, dt: float, sound: bool, observer: Record
) -> bool:
    """Returns whether the model is still `sound`. If it is not, the sample is taken as it is."""
    count, state = chain.joints, vector(MAX_STATES)
    for axis in range(2 * count):
        state[axis] = reading.before[axis] - observer.ignored[axis]
    observer.alarm *= math.exp(-chain.period / _CALMING)
    if not sound and can_go_slowly(chain):
        observer.alarm = 1.0  # a model that is yet to be acted on may be far out, however it fits
    observer.propagated = False
    predicts = sound and reading.continues
    sound &= not predicts or _predict(chain, model, reading, model.delay, dt, state)
    predicts &= sound
    for axis in range(2 * count):
        innovation = reading.state[axis] - state[axis][0] if predicts else 0.0
        error = innovation - observer.ignored[axis] if predicts else 0.0
        if predicts:
            _note_noise(axis, error, observer)
        if axis >= count:
            _note_miss(chain, axis - count, error / dt if predicts else 0.0, observer)
        observer.ignored[axis], observer.error[axis] = innovation, error
    if predicts:
        _correct(count, observer)
    for axis in range(2 * count):
        state[axis] = reading.state[axis] - observer.ignored[axis]
        for other in range(0 if predicts else 2 * count):
            observer.covariance[axis, other] = (axis == other) * observer.square[axis]
    if sound and model.delay > _SHORTEST_DELAY:
        sound = _predict(chain, model, reading, 0.0, model.delay, state)
    for axis in range(2 * count):
        observer.present[axis] = state[axis][0] if sound else reading.state[axis]
    return sound


@inner
def _note_noise(axis: int, error: float, observer: Record) -> None:
    observer.square[axis] += _AVERAGING * (error**2 - observer.square[axis])
    most = _OUTLIER * observer.square[axis]
    product = min(max(-error * observer.error[axis], -most), most)
    observer.noise[axis] = max(
        observer.noise[axis] + _AVERAGING * (product - observer.noise[axis]), 0.0
    )


@inner
def _correct(count: int, observer: Record) -> None:
    """Take each axis in turn, which leaves in `ignored` what remains of the innovations."""
    size, covariance, left, gains = (
        2 * count,
        observer.covariance,
        observer.ignored,
        vector(MAX_STATES),
    )
    for axis in range(size):
        noise, innovation = observer.noise[axis] + _TINY, left[axis]
        covariance[axis, axis] = max(covariance[axis, axis], 0.0)  # whatever the rounding
        surprise = innovation**2 / (covariance[axis, axis] + noise)
        if axis >= count:
            joint, deviations = (
                axis - count,
                math.copysign(min(math.sqrt(surprise), 2.0), innovation),
            )
            agreement = deviations * observer.innovation[joint] - _WHITE
            doubt = observer.doubt[joint] + _ADAPTATION * agreement
            observer.doubt[joint] = min(max(doubt, _SUREST), _VAGUEST)
            observer.innovation[joint] = deviations
        covariance[axis, axis] += innovation**2 * max(1 - _NEWS / surprise, 0.0)
        total = covariance[axis, axis] + noise
        for a in range(size):
            gains[a] = covariance[a, axis] / total
        for a in range(size):
            left[a] -= gains[a][0] * innovation
            for b in range(size):
                covariance[a, b] -= total * gains[a][0] * gains[b][0]


@inner
def propagate(chain: Record, model: Record, state: Block, command: Block, observer: Record) -> None:
    """Move the covariance on to the next tick. It is left to planning, since that has the time."""
    if observer.propagated:  # a tick after a break plans twice
        return
    observer.propagated = True
    count, size, covariance = chain.joints, 2 * chain.joints, observer.covariance
    step, half = matrix(MAX_STATES, VARIABLES), matrix(MAX_STATES, MAX_STATES)
    linearise(chain, model, state, command, chain.period, step)
    for a in range(size):
        for b in range(size):
            half[a, b] = 0.0
            for each in range(size):
                half[a, b] += step[a, each] * covariance[each, b]
    for a in range(size):
        for b in range(a + 1):
            total = 0.0
            for each in range(size):
                total += half[a, each][0] * step[b, each][0]
            for index in range(chain.inputs):
                dry = model.weights[dry_term(model, chain.drives[index])]
                error = abs(dry / gain(model, model.weights, index)) / 2
                error += _DRIVE_ERROR * abs(command[index][0])
                total += error**2 * step[a, size + index][0] * step[b, size + index][0]
            if a % count == b % count:
                variance = math.exp(observer.doubt[a % count]) * observer.noise[count + a % count]
                total += variance * (chain.period / 2) ** ((a < count) + (b < count))
            if a == b:  # the part of the one-step errors that is clearly no noise
                total += max(observer.square[a] - _NOISY_ERROR * observer.noise[a], _TINY)
            covariance[a, b] = covariance[b, a] = total if math.isfinite(total) else 1.0 * (a == b)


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
