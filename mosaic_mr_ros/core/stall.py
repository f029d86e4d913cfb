"""The one detector of a rod that does not answer torque, for every method.

It has a rough model of its own, since the agent's would learn the fault and explain it away.
Torques are shares of the limit, and a gain is the acceleration at the limit, in rad/s².
"""

import math

from mosaic_mr_ros.core.angles import wrap
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models import motor
from mosaic_mr_ros.core.models.motor import LAGS, ROWS
from mosaic_mr_ros.core.sample import Sample, acceleration_scale, resumes
from mosaic_mr_ros.core.state import Record, State, layout

ANSWERS, STALLED, REVERSED, HELD = range(4)

# An encoder's step, rad: until one is seen, the least that counts, and that of 256 counts.
_USUAL_COUNT, _FINEST, _COARSEST = 0.004, 0.002, 0.025
_ROUNDING = 1e-6  # rad, of a float and not of an encoder
_TREMOR = 0.15  # rad that a rod may move while it counts as staying

# The motion: does a dead or a reversed motor explain it better than any working one?
_USUAL_GAIN, _LARGE_GAIN = 20.0, 40.0  # until it is seen, if max_speed allows; more is no reference
_WEAKEST = 0.2  # share of the reference that a load may leave: five times the inertia
# A rod that falls as fast as it did, to within a share, has gained weight with any inertia.
_SAME_FALL, _WEAKEST_THEN = 0.1, 0.4  # so 2.5 times both
_TOLL, _DECISIVE = 2.0, 25.0  # variances by which a window begins to count, and counts in full
_BACKWARDS, _BEYOND_DOUBT = 100.0, 2000.0  # variances; a dragging hand can reach the first
_WINDOWS = 4.0  # decisive ones for a verdict: one that straddles a change can fit anything
_MIMICKED = 0.6  # of a window that looks reversed, as a few do under a springy hand
_LONGEST_ROW = 0.5  # s. A rough fit can span a hiccup, which would otherwise hide a dead motor.
_STRIDE = 3  # rows between fits while there is no doubt, which saves time
_INSIGNIFICANT, _SIGNIFICANT = 3.0, 10.0  # deviations of the gain
_FRICTION = 0.07  # share of gravity that dry friction may add to a gain
_BREAKAWAY = 0.4  # RMS torque that must move a resting rod, whatever its friction
_SWING = 0.8  # rad in a window, which a hand does not allow
_ALIKE, _REFINING = 0.3, 0.2  # difference of a fit that may refine the reference, and by how much

# The rest: a rod that stays against the torque is held, or heavier. Without torque, it shows which.
_STAY, _GIVE, _STRAINED_GIVE = 10, 0.45, 0.25  # rows, half a second; rad that a hand gives in them
_FIGHTING, _STRAINING, _SATURATED = 0.3, 0.75, 0.95
_RESISTED, _BY_A_PARTNER, _WHEN_STRAINING = 0.35, 0.6, 0.1  # beyond the paper's wind and partner
_THRASHING = 0.8  # RMS torque, beyond that of exploration
_DRAGGED, _FADING = 0.6, 0.3  # torque that moves a rod against the motor; rows forgotten in a row
_WIND = 0.6  # share by which a load may add to the weight before any motion shows it
_STEADY, _STRETCH, _LEVER = 0.07, 0.3, 0.3  # torque; rad; sin θ from which a weight shows
_PATIENCE = 4  # rows of that, for a rod that is not quite still
_RECENT = 3  # rows whose torque the rod would miss
_FALL, _HANGING = 1.0, 0.15  # rad: farther than a hand gives, and near enough to the bottom
_STIRRING = 0.29  # s in which a free rod moves by a count or two, after the longest delay
_FALLING = 1.2  # s in which it moves by more than a tremor
_PAUSE, _LONGEST_PAUSE = 1.0, 10.0  # s without torque before a free rod, and any rod, is retried
_EASING = 0.25  # s in which the torque falls to zero, within `_STIRRING`
_DROP = 8  # rows in which a rod that is let go shows it
_SLOWEST_FALL, _FASTEST_FALL = 0.5, 2.0  # shares of the reference's, whatever the load

STALL = layout(
    motor.ROW_BUFFER,
    verdict=int,  # with any but ANSWERS, the agent gives no torque
    easing=bool,  # the torque fades, to see whether the rod falls
    fading=float,  # what is left of it, and by how much that falls in a second
    fade=float,
    misled=bool,  # what was lately learnt is still to be undone
    angle=float,  # unwrapped
    step=float,  # of the angle in the last tick
    count=float,  # the smallest change of that so far
    gain=float,  # the reference; 0 until it is seen
    weight=float,  # the reference's torque of gravity, when horizontal
    swing=float,  # rad that the rod moved in the reference's fit
    seen=bool,  # there has been a reference
    answered=bool,  # the gain has been seen positive since the trajectory broke
    doubt=float,  # windows that spoke for a fault
    guess=float,  # another weight, the angle at which it began to fit, and for how many rows
    guessed_at=float,
    guessed=int,
    fought=float,  # rows
    free_share=float,  # the last rest that proved to be a load's: its torque, and its sin θ
    free_sine=float,
    start=float,  # the angle at which the torque was taken off
    mark=float,  # the angle at which `waited` began
    waited=float,
    stirred=bool,
    free=bool,
)


@inner
def watch(state: State, sample: Sample) -> bool:
    """Take a credible sample, before the intake does. True if the agent must not drive."""
    limits, stall = state.limits, state.stall
    step = wrap(sample.angle - stall.angle)
    if stall.rows and _ROUNDING < abs(step - stall.step) < (stall.count or _COARSEST):
        stall.count = abs(step - stall.step)
    stall.angle, stall.step = stall.angle + step, step
    if stall.verdict or stall.easing:
        motor.gather(
            stall, stall.angle, min(sample.dt, _LONGEST_ROW) if sample.dt > 0 else 0.0, 0.0
        )
        _await_fall(stall, limits.period)
        state.explorer.amplitude = state.explorer.blind = 0.0
    elif sample.dt > _LONGEST_ROW or not resumes(limits, state.intake, sample):
        motor.empty(stall)
        motor.gather(stall, stall.angle, limits.period, 0.0)
    elif motor.gather(stall, stall.angle, sample.dt, sample.applied_torque / limits.torque_limit):
        if stall.rows > _STAY:
            _judge_rest(stall, limits.partnered)
        if stall.rows >= ROWS and (stall.doubt or (stall.rows - ROWS) % _STRIDE == 0):
            _judge_motion(stall, min(_USUAL_GAIN, acceleration_scale(limits) / 2))
    return stall.verdict != ANSWERS or stall.easing


@inner
def fading_torque(limits: Record, stall: Record) -> float:
    """For an agent that must not drive. A hand would be jolted by a torque that ended at once."""
    stall.fading = math.copysign(
        max(abs(stall.fading) - stall.fade * limits.period, 0.0), stall.fading
    )
    return limits.torque_limit * stall.fading if stall.easing else 0.0


@inner
def suggest(stall: Record, gain: float, gravity: float) -> None:
    """A first reference from the agent's own model, for one that was loaded from a file."""
    if gain > 0 and not stall.seen:
        stall.gain, stall.weight, stall.seen = gain, gravity / gain, True
        stall.swing = _SWING


@inner
def restart(stall: Record) -> None:
    """The trajectory broke. The reference stays."""
    motor.empty(stall)
    stall.verdict, stall.easing, stall.answered = ANSWERS, False, False
    stall.doubt, stall.fought, stall.guessed = 0.0, 0.0, 0
    stall.guessed_at = stall.angle


@inner
def has_fallen(start: float, angle: float) -> bool:
    """Whether a rod without torque has shown that nobody holds it."""
    passed = math.cos(angle) < 0 and math.sin(angle) * math.sin(start) < 0
    return passed or abs(angle - start) > _FALL or math.cos(angle) < -math.cos(_HANGING)


@inner
def may_retry(free: bool, waited: float) -> bool:
    return waited > (_PAUSE if free else _LONGEST_PAUSE)


@inner
def _extent(stall: Record, rows: int) -> tuple[float, float, float]:
    """Over the last rows: the range of the angle, and the mean and the mean square torque."""
    low, high, mean, square = math.inf, -math.inf, 0.0, 0.0
    for row in range(LAGS + ROWS - rows, LAGS + ROWS):
        low, high = min(low, stall.angles[row]), max(high, stall.angles[row])
        mean, square = mean + stall.shares[row], square + stall.shares[row] ** 2
    return high - low, mean / rows, square / rows


@inner
def _judge_motion(stall: Record, usual_gain: float) -> None:
    weakest = _WEAKEST * min(stall.gain or usual_gain, _LARGE_GAIN)
    fit = motor.fit(stall, weakest, _count(stall))
    moved, _, square = _extent(stall, ROWS)
    gravity = stall.gain * stall.weight
    if moved > _SWING and abs(fit.gravity - gravity) < _SAME_FALL * gravity:
        fit = motor.fit(stall, weakest * _WEAKEST_THEN / _WEAKEST, _count(stall))
    weight = fit.gravity / abs(fit.gain)
    as_strong, heavier = abs(abs(fit.gain) / stall.gain - 1) < _ALIKE, abs(weight - stall.weight)
    alike = as_strong and heavier < _ALIKE
    plausible = as_strong and heavier < max(_ALIKE, _WIND * max(weight, stall.weight))
    slight = _INSIGNIFICANT * fit.deviation + _FRICTION * min(abs(fit.gravity), _LARGE_GAIN)
    needed = _BACKWARDS if plausible or not stall.answered else _BEYOND_DOUBT
    verdict, evidence = STALLED, -1.0
    if min(fit.working, fit.dead) - fit.backwards > needed:
        verdict, evidence = REVERSED, _MIMICKED
    elif abs(fit.gain) < slight:
        if moved > _TREMOR or square > _BREAKAWAY**2:
            evidence = min((fit.working - fit.dead - _TOLL) / _DECISIVE, 1.0)
    elif fit.gain > _SIGNIFICANT * fit.deviation and moved > _TREMOR:
        stall.answered = True
        if not stall.gain or stall.swing < min(moved, _SWING):  # small swings barely show a weight
            stall.gain, stall.weight, stall.swing, stall.seen = fit.gain, weight, moved, True
        elif alike and moved > _SWING:
            stall.gain += _REFINING * (fit.gain - stall.gain)
    stall.doubt = max(stall.doubt + evidence, 0.0)
    if stall.doubt >= _WINDOWS:
        # Without a motor a rod would fall. One that does not may be in somebody's hand.
        _let_go(stall, ANSWERS if verdict == STALLED and _is_borne(stall) else verdict)


@inner
def _fall(stall: Record) -> float:
    """The acceleration over the last rows, as a share of what gravity alone would give."""
    middle, time = LAGS + ROWS - 1 - _DROP // 2, 0.0
    for row in range(LAGS + ROWS - _DROP, LAGS + ROWS):
        time += stall.durations[row]
    bend = stall.angles[-1] - 2 * stall.angles[middle] + stall.angles[-1 - _DROP]
    return 4 * bend / time**2 / (stall.gain * stall.weight * stall.sines[middle])


@inner
def _is_pulled(stall: Record) -> bool:
    """Whether its weight is known to move the rod from where it is, whatever its friction."""
    return stall.gain > 0 and stall.weight > _STEADY and abs(math.sin(stall.angle)) > _LEVER


@inner
def _is_borne(stall: Record) -> bool:
    return _is_pulled(stall) and _extent(stall, _DROP)[0] < _GIVE and _fall(stall) < _SLOWEST_FALL


@inner
def _balance(stall: Record) -> tuple[float, float]:
    """Over the last rows: the torque that no acceleration accounts for, and sin θ.

    The means are triangular, as a second difference is.
    """
    middle, share, sine, time = LAGS + ROWS - 1 - _STAY // 2, 0.0, 0.0, 0.0
    for row in range(LAGS + ROWS - _STAY, LAGS + ROWS):
        share += stall.shares[row] * (_STAY / 2 - abs(row - 0.5 - middle))
        sine += stall.sines[row] * (_STAY / 2 - abs(row - middle))
        time += stall.durations[row]
    bend = stall.angles[-1] - 2 * stall.angles[middle] + stall.angles[-1 - _STAY]
    return 4 * (
        share / _STAY**2 - bend / time**2 / (stall.gain or _USUAL_GAIN)
    ), 4 * sine / _STAY**2


@inner
def _follow_load(stall: Record, static: float, sine: float) -> None:
    """Believe another weight once it has explained the torque along a stretch of the way.

    A lighter one is believed at rest too: a weight that is too high would hide a hand.
    """
    if abs(static + stall.guess * sine) > _STEADY * max(stall.guess, 1.0) or abs(sine) < _LEVER:
        stall.guess, stall.guessed_at, stall.guessed = -static / sine, stall.angle, 0
    stall.guessed += 1
    lighter = stall.guessed > 2 * _STAY and 0 < stall.guess < stall.weight
    if lighter or (stall.guessed > _STAY // 2 and abs(stall.angle - stall.guessed_at) > _STRETCH):
        stall.weight = stall.guess


@inner
def _judge_rest(stall: Record, partnered: bool) -> None:
    static, sine = _balance(stall)
    if stall.gain and sine:
        _follow_load(stall, static, sine)
    moved, share, square = _extent(stall, _STAY + 1)
    unexplained = static + stall.weight * sine
    yielded = math.copysign(1.0, share) * (stall.angles[-1] - stall.angles[-1 - _STAY])
    thrashing = square - share**2 > _FIGHTING**2
    rigid, known = moved < 2 * _USUAL_COUNT, stall.gain > 0
    # Otherwise a rod that needs less torque than it did may just have lost a load.
    resisted = abs(unexplained) if thrashing or rigid else math.copysign(1.0, share) * unexplained
    allowed = max(_BY_A_PARTNER if partnered else _RESISTED, _WIND * abs(stall.weight * sine))
    proved = abs(abs(share) - stall.free_share) + abs(abs(sine) - stall.free_sine) < _FIGHTING
    fight, held = -1.0, moved < _GIVE and square > _FIGHTING**2 and not proved
    if held:
        futile = thrashing and square > _THRASHING**2 and moved < _STRAINED_GIVE
        if known and (resisted > allowed or futile):
            fight = 1.0
        elif abs(share) > _STRAINING and moved < _STRAINED_GIVE and yielded < _TREMOR / 2:
            # A motor that is weaker than the rod strains against its weight as a matter of course.
            # Short of its limit, it may also be holding a rod that has lost a load.
            carried = resisted < -_RESISTED and abs(share) > _SATURATED
            amiss = carried or (resisted > _WHEN_STRAINING and stall.weight < 1)
            fight = 0.5 if (amiss if known else rigid) else fight
    elif moved >= _GIVE:
        # A hand that drags the rod may then hold it just where its weight takes up the torque.
        fight = 1.0 if known and resisted > _DRAGGED and yielded < -_GIVE else -_FADING
    stall.fought = max(stall.fought + fight, 0.0)
    # Only a rod that misses the torque, or is pulled by its weight, is bound to move without it.
    telling = abs(_extent(stall, _RECENT)[1]) > _FIGHTING or abs(sine) > _LEVER
    if (
        held
        and telling
        and (stall.fought > _PATIENCE or (rigid and fight > 0))
        and stall.doubt < 0.5
    ):
        _let_go(stall, ANSWERS)
        stall.free_share, stall.free_sine = abs(share), abs(sine)


@inner
def _count(stall: Record) -> float:
    return max(stall.count or _USUAL_COUNT, _FINEST)


@inner
def _let_go(stall: Record, verdict: int) -> None:
    stall.fading = min(max(stall.shares[-1], -1.0), 1.0)
    stall.fade = abs(stall.fading) / _EASING
    restart(stall)
    stall.verdict, stall.easing, stall.misled = verdict, verdict == ANSWERS, verdict != ANSWERS
    stall.start = stall.mark = stall.angle
    stall.waited, stall.stirred, stall.free = 0.0, False, False
    if verdict in (STALLED, REVERSED):  # a reference that was wrong must not cause a second one
        stall.gain = stall.weight = stall.free_share = stall.free_sine = 0.0


@inner
def _await_fall(stall: Record, dt: float) -> None:
    stall.waited += dt
    stall.free |= has_fallen(stall.start, stall.angle)
    stall.stirred |= abs(stall.angle - stall.start) > 1.5 * _count(stall)
    if stall.verdict == HELD:
        _await_release(stall)
    elif stall.verdict:
        if may_retry(stall.free, stall.waited):
            restart(stall)
    elif stall.free and stall.stirred:
        restart(stall)
        stall.gain = 0.0  # it is another load
    elif abs(stall.angle - stall.mark) > _TREMOR:
        stall.mark, stall.waited = stall.angle, 0.0
    elif stall.waited > (_FALLING if stall.stirred else _STIRRING + _EASING * _quivers(stall)):
        _let_go(stall, HELD if stall.stirred or _is_pulled(stall) else STALLED)


@inner
def _quivers(stall: Record) -> bool:
    """Whether it has moved by a count while the torque faded, which delays a free rod's fall."""
    return _extent(stall, max(min(stall.rows, ROWS), 1))[0] > _count(stall) / 2


@inner
def _await_release(stall: Record) -> None:
    """Only the angles end a hold, and never time alone, since the sensor may have frozen."""
    if math.cos(stall.angle) > -math.cos(_HANGING):
        stall.waited = 0.0
    dropped = stall.rows > _DROP and _extent(stall, _DROP + 1)[0] > 2 * _TREMOR
    if dropped and stall.gain:
        dropped = _SLOWEST_FALL < _fall(stall) < _FASTEST_FALL
    if (dropped and (stall.gain or stall.free)) or stall.waited > _PAUSE:
        restart(stall)
