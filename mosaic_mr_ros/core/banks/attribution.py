"""Divides the torque that the motion needs between a load and a partner (equations 3.6 to 3.8).

A load is a steady function of the state, and a partner's torque follows on from its own past. This
file turns samples into windows for the search in `beam`. They are its own, and not the forward
bank's, which are longer under noise and cease while the agent gives way.
"""

from mosaic_mr_ros.core.banks import beam as histories
from mosaic_mr_ros.core.banks.bank import Bank, scatter
from mosaic_mr_ros.core.banks.beam import SEARCH, Beam
from mosaic_mr_ros.core.banks.forward import EXAMPLE, close_window, magnitude
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import COS, COULOMB, DAMPING, FIRST_LAG, GAIN, SIN, TERMS
from mosaic_mr_ros.core.models.regression import predict
from mosaic_mr_ros.core.models.unexplained import FRICTION
from mosaic_mr_ros.core.models.window import MOTION, extend, forget
from mosaic_mr_ros.core.sample import Sample, state_is_credible
from mosaic_mr_ros.core.state import Array, Record, layout, record

_WINDOW = 0.9  # of a period, less jitter
_SHORTEST = 0.04  # s, since the search's costs are for windows of about that length
# Factors on the noise. They balance where two products in three exceed it, as those of noise do.
_LOUDER, _QUIETER = 1.25, 0.64
_READ = 0.8  # share of the noise that is put down to a window's two readings
_TERMS = SIN, DAMPING, COULOMB, COS, FIRST_LAG, FIRST_LAG + 1  # of a change of load, but inertia

_ATTRIBUTION = layout(
    SEARCH,
    motion=MOTION,
    latest=EXAMPLE,
    lead=float,  # s by which the first window after a break is short
    shortened=float,  # and the open one
    half_turn=float,  # rad, of the last window
    speed=float,
    errors=(float, 3),  # the last windows' changes of velocity that the leader missed
    excess=float,  # (rad/s)² of noise in them, beyond what the bank has learnt
)


def make(cap: int) -> Beam:
    return Beam(*histories.make_arrays(cap), record(_ATTRIBUTION))


@inner
def is_proven(module: Record) -> bool:
    """Whether it has ever held the lead. One that has not may have a partner in it."""
    return module.active and module.recalls > 0 and not module.on_trial


@inner
def observe(limits: Record, bank: Bank, beam: Beam, sample: Sample, measured: bool) -> bool:
    """True if the sample ends a window. `measured` says that its torque is the joint's effort."""
    search = beam.search
    motion, latest = search.motion, search.latest
    if not state_is_credible(limits, sample.angle, sample.velocity):
        forget(motion)
    elif extend(limits, motion, sample):
        if motion.duration <= _WINDOW * max(limits.period, _SHORTEST) - search.shortened:
            return False
        search.shortened = 0.0
        close_window(limits, bank.learner, motion, latest)
        if measured:  # an effort is neither late nor mistimed
            latest.timing = 0.0
            for term in range(FIRST_LAG, TERMS):
                latest.features[term] = 0.0
        _invert(bank, latest, beam.loads)
        _describe(limits, search)
        _follow_noise(bank.learner, beam.loads[histories.begin(beam)], search)
        histories.step(beam)
        return True
    # The load and the partner are still likeliest to be as they were.
    search.continuous, search.torque, search.shortened = False, 0.0, search.lead
    return False


@inner
def _invert(bank: Bank, latest: Record, loads: Array) -> None:
    """Equations 3.6 and 3.7: the torque that each module needs to explain the motion."""
    for slot in range(len(loads)):
        module, load = bank.modules[slot], loads[slot]
        load.impulse = module.expected[GAIN] * latest.duration
        was_active, load.active = load.active, is_proven(module) and load.impulse > 0
        if load.active:
            load.predicted = predict(module.expected, latest.features) / load.impulse
            load.needed = latest.target / load.impulse - load.predicted
            load.size = magnitude(bank.learner, module.expected) / module.expected[GAIN]
            before = predict(load.weights, latest.features) / load.impulse
            load.learnt = (load.predicted - before) * was_active
            heavier = module.expected[SIN] - load.weights[SIN]
            load.heavier = heavier / module.expected[GAIN] * was_active
            for term in range(TERMS):
                load.weights[term] = module.expected[term]


@inner
def _describe(limits: Record, search: Record) -> None:
    features, search.duration = search.latest.features, search.latest.duration
    for place, term in enumerate(_TERMS):
        search.features[place + 1] = features[term] / search.duration
    turn = features[DAMPING] * limits.max_speed
    search.turned, search.half_turn = search.half_turn + turn / 2, turn / 2
    search.sped, search.speed = turn / search.duration - search.speed, turn / search.duration
    if not search.continuous:
        search.turned = search.sped = 0.0


@inner
def _follow_noise(learner: Record, load: Record, search: Record) -> None:
    """The sensor may be worse than the bank knows, and the bank does not learn beside a partner.

    Noise makes second differences alternate. A quantile of that is followed, so no jump counts.
    """
    errors, known = search.errors, scatter(learner, search.latest)
    error, total = load.needed * load.impulse, known + search.excess
    bends = (error - 2 * errors[0] + errors[1]) * (errors[0] - 2 * errors[1] + errors[2])
    errors[2], errors[1], errors[0] = errors[1], errors[0], error
    search.excess = max(total * (_LOUDER if -bends > total else _QUIETER) - known, 0.0)
    search.noise = _READ * (learner.noise + search.excess) / 2
    # Near rest, friction is anything up to its size.
    stiction = learner.mixture[COULOMB] * (1 - abs(search.features[FRICTION])) * search.duration
    search.scatter = known + search.excess - 2 * search.noise + stiction**2
