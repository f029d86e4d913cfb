"""One hypothesis of what a forward module leaves unexplained: a change of load, and a partner.

    needed torque = change of load · features + partner's torque

It is a Kalman filter over both. Torques are shares of the limit.
"""

import math

from mosaic_mr_ros.core.jit import hot, inner
from mosaic_mr_ros.core.state import Record, layout

# The state: a load's change in seven terms, the partner, and the error of the last velocity read.
INERTIA, WEIGHT, DAMPING, FRICTION, SIDEWAYS, FIRST_LAG, SECOND_LAG = range(7)
TORQUE, RATE, SPRING, DAMPER, READING = range(7, 12)
STATES = READING + 1

# How a load may differ from a module's, as deviations of those terms. Those of the inertia and the
# lags are shares, and the others are shares of the module's predictions.
KNOWN, PAYLOAD = 0, 2
CHANGES = (
    (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0),
    (0.0, 0.4, 0.0, 0.0, 0.0, 0.0, 0.0),  # a wind
    (0.3, 0.3, 0.0, 0.0, 0.0, 0.0, 0.0),  # a payload
    (0.0, 0.0, 0.2, 0.04, 0.0, 0.0, 0.0),  # a brake
    (0.5, 0.5, 0.3, 0.04, 0.2, 0.5, 0.3),  # another rig
)


# What a partner does. A steady one is a spring and a damper. A wandering torque is a critically
# damped oscillator, whose size and roughness are learnt.
ABSENT, JUMPING, STEADY, WANDERING, MANNERS = range(5)
_TORQUE, _SPRING, _DAMPER = 0.12, 0.13, 0.07  # deviations: of torque, for a rad, and for a rad/s
HEAVIEST = 0.2  # share of the acceleration that a payload may leave
_SMALLEST = 0.01  # deviation of a wandering torque
_FIRST_FREQUENCY, _SLOWEST, _FASTEST = 2.5, 0.3, 60.0  # rad/s
_SIZE_TIME = 2.0  # s over which its size is averaged
_ADAPTATION, _MOST_SURPRISE = 0.05, 9.0  # of its frequency in a window; variances that count

HYPOTHESIS = layout(
    module=int,
    change=int,  # the latest of `CHANGES`
    founding=bool,  # that change made the module
    manner=int,
    arriving=bool,  # the partner came in this window, with a jump
    score=float,  # log probability
    size=float,  # the mean square of the partner's torque
    frequency=float,
    mean=(float, STATES),
    gain=(float, STATES),  # scratch
    covariance=(float, (STATES, STATES)),
)
WINDOW = layout(
    duration=float,
    impulse=float,  # the change of velocity that the full torque gives in it, under the module
    noise=float,  # (rad/s)², of one velocity that is read, and of the rest of the change
    scatter=float,
    turned=float,  # rad and rad/s by which its mean state differs from that of the window before
    sped=float,
    features=(float, TORQUE),  # of a change of load, but for the first, which is each module's own
)


@inner
def clear(hypothesis: Record, first: int, end: int) -> None:
    """Make a part of the state exactly zero."""
    for i in range(first, end):
        hypothesis.mean[i] = 0.0
        for j in range(STATES):
            hypothesis.covariance[i, j] = hypothesis.covariance[j, i] = 0.0


@inner
def change_load(hypothesis: Record, change: int, size: float) -> None:
    if change == KNOWN or hypothesis.change > PAYLOAD:  # a wind must not inherit a brake's friction
        clear(hypothesis, 0, TORQUE)
    hypothesis.change = change
    for i in range(TORQUE):
        deviation = CHANGES[change][i] * (size if INERTIA < i < FIRST_LAG else 1.0)
        hypothesis.covariance[i, i] += deviation**2


@inner
def advance(hypothesis: Record, manner: int, window: Record) -> None:
    """The filter's prediction, for a partner who goes on in `manner`."""
    covariance, before, hypothesis.manner = hypothesis.covariance, hypothesis.manner, manner
    hypothesis.arriving = before == ABSENT and manner == JUMPING
    if manner <= JUMPING:
        clear(hypothesis, TORQUE, READING)
        covariance[TORQUE, TORQUE] = _TORQUE**2 * (manner == JUMPING)
    if manner != WANDERING:
        clear(hypothesis, RATE, SPRING)
    if manner == STEADY and before != STEADY:
        covariance[SPRING, SPRING], covariance[DAMPER, DAMPER] = _SPRING**2, _DAMPER**2
    if before == ABSENT:
        hypothesis.size, hypothesis.frequency = (_TORQUE / 2) ** 2, _FIRST_FREQUENCY
    if manner == WANDERING:
        clear(hypothesis, SPRING, READING)
    if manner == WANDERING and before == JUMPING:
        covariance[RATE, RATE] = hypothesis.frequency**2 * hypothesis.size
    if manner <= JUMPING:
        return
    frequency, dt = hypothesis.frequency * (manner == WANDERING), window.duration
    decay = math.exp(-frequency * dt)
    a, b = decay * (1 + frequency * dt), decay * dt
    c, d = -decay * frequency**2 * dt, decay * (1 - frequency * dt)
    transition = a, b, c, d, window.turned, window.sped
    _move(hypothesis.mean, transition)
    for i in range(STATES):
        _move(covariance[i], transition)
    for i in range(STATES):
        _move(covariance[:, i], transition)
    # The noise that keeps the torque's variance where it is.
    torque, rate = hypothesis.size, frequency**2 * hypothesis.size
    covariance[TORQUE, TORQUE] += torque - a * a * torque - b * b * rate
    covariance[RATE, RATE] += rate - c * c * torque - d * d * rate
    covariance[TORQUE, RATE] -= a * c * torque + b * d * rate
    covariance[RATE, TORQUE] = covariance[TORQUE, RATE]


@hot
def _move(state: Record, transition: tuple[float, ...]) -> None:
    a, b, c, d, turned, sped = transition
    torque, rate = state[TORQUE], state[RATE]
    state[TORQUE] = a * torque + b * rate + turned * state[SPRING] + sped * state[DAMPER]
    state[RATE] = c * torque + d * rate


@hot
def load_torque(state: Record, window: Record) -> float:
    total = 0.0
    for i in range(TORQUE):
        total += state[i] * window.features[i]
    return total


@hot
def partner_torque(state: Record) -> float:
    """The filter has it as an acceleration, in units of the module's inertia."""
    return state[TORQUE] / max(1 + state[INERTIA], HEAVIEST)


@hot
def _along(state: Record, window: Record) -> float:
    return load_torque(state, window) + state[TORQUE] - state[READING] / window.impulse


@inner
def correct(hypothesis: Record, window: Record, needed: float, blur: float) -> float:
    """The filter's update, and the score's. Returns the squared error, in variances.

    `blur` is the variance from not knowing when in the window the load changed.
    """
    mean, covariance, gain = hypothesis.mean, hypothesis.covariance, hypothesis.gain
    for i in range(STATES):
        gain[i] = _along(covariance[i], window)
    variance = max(_along(gain, window), 0.0) + blur
    variance += (window.noise + window.scatter) / window.impulse**2
    error = needed - _along(mean, window)
    hypothesis.score -= 0.5 * (error**2 / variance + math.log(variance * window.impulse**2))
    # The reading that ends this window begins the next.
    clear(hypothesis, READING, STATES)
    covariance[READING, READING], gain[READING] = window.noise, window.noise / window.impulse
    for i in range(STATES):
        mean[i] += gain[i] * error / variance
        for j in range(STATES):
            covariance[i, j] -= gain[i] * gain[j] / variance
    if hypothesis.manner != ABSENT:
        jumped = hypothesis.manner == JUMPING
        _adapt(hypothesis, _MOST_SURPRISE if jumped else error**2 / variance, window.duration)
    return error**2 / variance


@inner
def _adapt(hypothesis: Record, surprise: float, dt: float) -> None:
    """The size follows the torque, and the roughness, size × frequency³, follows the errors."""
    square = hypothesis.mean[TORQUE] ** 2 + _SMALLEST**2
    size = square + (hypothesis.size - square) * math.exp(-dt / _SIZE_TIME)
    factor = math.exp(_ADAPTATION * (min(surprise, _MOST_SURPRISE) - 1))
    frequency = hypothesis.frequency * factor * (hypothesis.size / size) ** (1 / 3)
    hypothesis.size, hypothesis.frequency = size, min(max(frequency, _SLOWEST), _FASTEST)
