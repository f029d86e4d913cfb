"""How the forward bank learns: it refines the leader, follows its load, and tests for new ones."""

import math

import numpy as np

from mosaic_mr_ros.core.banks import fitting, life, responsibility
from mosaic_mr_ros.core.banks.bank import (
    CANDIDATE,
    MOST_WAITING,
    OLDER,
    REFINED,
    Bank,
    judge,
    scatter,
)
from mosaic_mr_ros.core.banks.forward import MOVING, expect, magnitude, simplify
from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.models import harmonic, regression
from mosaic_mr_ros.core.models.harmonic import COULOMB, FIRST_LAG, GAIN, SIN, TERMS, VELOCITY_LAG
from mosaic_mr_ros.core.state import Array, Record

_SURPRISE = 2.0  # standard deviations that start a candidate
# The candidate's sequential test, in nats.
_TOLL = 0.3  # for each example, so that a tie ends in dismissal
_BIRTH, _DISMISSAL = 12.0, -4.0
# A new context changes all weights together (inertia) and each on its own by about 40%.
_SCALE_VARIANCE, _WEIGHT_DEVIATION = 0.16, 0.4
_DELAY_DEVIATION = 0.2  # share of the gain that it may move to an earlier torque
_JITTERS = (0.1**2, 2.0**2, 12.0**2)  # ms², which the first module tries
_ALTERNATING, _FAR_OFF = -0.2, 12.0  # of `drift`; times the noise that a sensor's rarely exceeds
_USUAL_NOISE = 0.04  # rad/s, of a velocity from a good encoder
_VISIBLE_BIAS = 0.1  # share of the misfit below which a bias is not worth following
_PROCESS_NOISE = 0.005  # variance that a biased model gains with each example, over the noise
_LOAD_TIME = 1.0  # s in which a slow rod's error is put down to its load
_RESIDUAL_TIME = 0.5  # s over which that error is averaged
_LEVER = 0.3  # sin θ below which the load hardly shows
_SLIP_MEMORY, _SLIP_PRIOR = 0.998, 0.02  # an example; a change of velocity, in magnitudes times s
_TWINS = 0.008  # relative difference in a weight that does not tell two modules apart
_RAREST = 0.2  # a feature counts as at least this typical, or any weight of it would pass
# Squared distances of twins: one for each plain weight, or less for a vague model from outside.
_TWIN_SEPARATION, _UNTRIED_SEPARATION = 12.0, 2.0
_TRUST = 0.1  # in a model from outside, as a share of the difference between two contexts
# A relative move is worth a new plan from a share of the model's uncertainty, within these bounds.
_REPLAN_SHARE, _REPLAN_LEAST, _REPLAN_MOST = 0.3, 0.01, 0.04


@inner
def learn_example(bank: Bank) -> None:
    """Offer the pending example to the leader, or to the candidate when no module explains it."""
    modules, learner, latest = bank.modules, bank.learner, bank.learner.latest
    if not learner.pending:
        return
    learner.pending = False
    leader = responsibility.most_responsible(modules)
    if leader < 0:
        leader, learner.initial = responsibility.free_slot(modules), True
        life.install(bank, leader)
    mine = modules[leader]
    if learner.initial:
        life.keep_waiting(bank)
        _fit_first(bank, leader)
        return

    tried = learner.leader if learner.leader >= 0 and modules[learner.leader].on_trial else -1
    index, clear = life.rank(bank, leader)
    if tried >= 0 and not modules[tried].active:
        # What started a module that has failed its trial may have been the sensor.
        learner.noise = max(learner.noise, learner.suspected)
    best = modules[index]
    life.follow_leader(bank, leader)
    if learner.waiting or best.error**2 > _SURPRISE**2 * best.variance:
        _test_novelty(bank, best, clear)
    elif not clear:
        _update_noise(learner, latest, best)
        if latest.moving and not mine.on_trial:
            merge_twin(bank, leader)  # which may be why the lead is not clear
    elif teach(learner, latest, mine) and not mine.on_trial:
        merge_twin(bank, leader)


@inner
def _update_noise(learner: Record, example: Record, model: Record) -> None:
    if not example.target:
        return  # an encoder at a standstill shows none of the noise that it has in motion
    # Two windows share a velocity, so its noise shows as errors that alternate. Without this, a
    # model that was learnt on exact signals would put a sensor's noise down to misfit.
    shared = -2 * model.error * learner.last_error
    if learner.drift < _ALTERNATING and _FAR_OFF * learner.noise < shared < learner.most_noise:
        learner.noise += shared / _FAR_OFF
    fitting.update_noise(learner, example, model)


@inner
def teach(learner: Record, example: Record, model: Record) -> bool:
    """True if the model's fit changed."""
    judge(learner, example, model)
    noise = scatter(learner, example)
    _update_noise(learner, example, model)
    if model.error**2 > fitting.OUTLIER**2 * model.variance:
        return False
    _learn_velocity_lag(learner, example, model)
    if example.speed < MOVING and not model.on_trial:
        _follow_load(learner, example, model)
    else:
        learner.residual = 0.0
    # A rod that hardly moves may be stuck or held, and there feedback makes the torque a function
    # of the sensor's noise, which would bias the fit.
    if example.still and not model.on_trial:
        return False
    biased = learner.drift > fitting.BIASED and model.error**2 > _VISIBLE_BIAS * example.misfit
    if example.moving and biased:
        # Noise changes sign and these errors do not. They are too small for a new module.
        regression.add_process_noise(
            model, learner.change, example.features, _PROCESS_NOISE * noise
        )
    elif model.doubt < fitting.INFORMATIVE * noise:
        return False
    fitting.absorb_robustly(model, example, noise)
    return True


@inner
def _follow_load(learner: Record, example: Record, model: Record) -> None:
    """Near rest any term could explain an error. It is put down to the load, which drifts most.

    Only what noise and stiction cannot explain counts, or they would wear the load's weight away.
    """
    error = model.error + regression.predict(model.unsupported, example.features)
    learner.residual += (error - learner.residual * example.duration) / _RESIDUAL_TIME
    stiction = abs(model.expected[COULOMB]) * (
        1 - abs(example.features[COULOMB]) / example.duration
    )
    noise = _SURPRISE * math.sqrt(learner.noise) / _RESIDUAL_TIME
    excess = math.copysign(max(abs(learner.residual) - stiction - noise, 0.0), learner.residual)
    lever = example.features[SIN] / example.duration
    model.weights[SIN] += excess * lever / (lever**2 + _LEVER**2) * example.duration / _LOAD_TIME


@inner
def _learn_velocity_lag(learner: Record, example: Record, model: Record) -> None:
    """A filtered or differenced velocity shows as a slip in proportion to its change."""
    learner.slips = _SLIP_MEMORY * learner.slips + example.slip * example.target
    learner.changes = _SLIP_MEMORY * learner.changes + example.target**2
    lag = learner.slips / (learner.changes + (_SLIP_PRIOR * learner.magnitude) ** 2 + 1e-12)
    model.weights[VELOCITY_LAG] = min(max(lag, 0.0), harmonic.MAX_DELAY / 2)


@inner
def _fit_first(bank: Bank, slot: int) -> None:
    """Fit the first model afresh to all its examples. The last time, it gets the fine terms."""
    learner, weights = bank.learner, bank.modules[slot].weights
    learner.misfit_gain = 0.0
    fitting.choose_noise(_replay, bank, (slot, 0.0, 0.0), learner.most_noise, _JITTERS)
    _replay(bank, (slot, 0.0, 0.0))
    if learner.waiting == MOST_WAITING:
        _replay(bank, (slot, magnitude(learner, weights), weights[GAIN]))
        learner.initial, learner.waiting = False, 0
    learner.misfit_gain = fitting.bounded(min(learner.noise / (learner.latest.misfit + 1e-18), 1.0))


@inner
def _replay(bank: Bank, given: tuple[int, float, float]) -> float:
    model, total = bank.modules[given[0]], 0.0
    regression.set_prior(model, bank.learner.prior, 1.0)
    harmonic.admit_fine_terms(model.covariance, given[1], given[2])
    for index in range(bank.learner.waiting):
        example = bank.examples[index]
        noise = scatter(bank.learner, example)
        judge(bank.learner, example, model)
        total += responsibility.heavy_tailed(model.error, noise + model.doubt)
        fitting.absorb_robustly(model, example, noise)
    return total


@inner
def _test_novelty(bank: Bank, best: Record, clear: bool) -> None:
    """Race a candidate against the modules. Until one side wins, no module learns.

    A copy of the leader learns on their side, or the candidate would win by learning alone.
    """
    learner, latest = bank.learner, bank.learner.latest
    leader, candidate, refined = (
        bank.modules[learner.leader],
        bank.drafts[CANDIDATE],
        bank.drafts[REFINED],
    )
    if not learner.waiting:
        regression.copy_fit(bank.drafts[OLDER], candidate)  # the leader as it was
        widen(bank, candidate)
        learner.novelty = 0.0
        regression.copy_fit(leader, refined)
    life.keep_waiting(bank)
    judge(learner, latest, candidate)
    judge(learner, latest, refined)
    gain = min(_surprisal(best), _surprisal(refined)) - _surprisal(candidate)
    learner.novelty += min(gain - _TOLL, life.MOST_PER_EXAMPLE)
    # The change may have come in the middle of the first example, which then shows part of it.
    noise = scatter(learner, latest)
    straddle = best.error**2 if learner.waiting == 1 else 0.0
    regression.absorb(candidate, latest.features, latest.target, noise + straddle)
    fitting.absorb_robustly(refined, latest, noise)
    if learner.novelty > _BIRTH:
        if leader.on_trial:
            # A module that is refuted during its trial was a false start: the noise was underrated.
            learner.noise += 2 * noise
        learner.suspected = min(best.error**2, _USUAL_NOISE**2)
        slot = learner.leader if leader.on_trial else life.vacancy(bank)
        life.revoke(bank)
        size = magnitude(learner, candidate.weights)
        harmonic.admit_fine_terms(candidate.covariance, size, candidate.weights[GAIN])
        regression.copy_fit(candidate, bank.modules[slot])
        life.install(bank, slot)
    elif learner.novelty < _DISMISSAL or learner.waiting == MOST_WAITING:
        for index in range(learner.waiting if clear else 0):
            teach(learner, bank.examples[index], leader)
        learner.waiting = 0


@inner
def _surprisal(model: Record) -> float:
    """Of a judged example under a Gaussian, in nats."""
    return 0.5 * (model.error**2 / model.variance + math.log(model.variance))


@inner
def widen(bank: Bank, candidate: Record) -> None:
    """Make a fit as uncertain as contexts differ."""
    simplify(bank, candidate)
    learner, weights = bank.learner, candidate.weights
    scale = magnitude(learner, weights)
    candidate.samples = 0.0
    for i in range(VELOCITY_LAG):
        for j in range(VELOCITY_LAG):
            candidate.covariance[i, j] += _SCALE_VARIANCE * weights[i] * weights[j]
        candidate.covariance[i, i] += (scale * learner.change[i]) ** 2
        if i != GAIN and learner.change[i]:
            candidate.covariance[i, i] += (_WEIGHT_DEVIATION * weights[i]) ** 2
        if i >= FIRST_LAG and learner.change[i]:
            candidate.covariance[i, i] += (_DELAY_DEVIATION * weights[GAIN]) ** 2


def adopt(bank: Bank, slot: int, weights: Array) -> None:
    """Make a model from outside a module, with no trial."""
    learner, module = bank.learner, bank.modules[slot]
    size = magnitude(learner, weights)
    module.weights, module.samples, module.recalls, learner.initial = weights, 0.0, 1.0, False
    module.covariance = np.diag((_TRUST * size * learner.change) ** 2)
    module.covariance += (_TRUST / 2) ** 2 * np.outer(weights, weights)
    harmonic.admit_fine_terms(module.covariance, size, weights[GAIN])
    life.interrupt(learner)
    responsibility.occupy(bank.modules, slot)
    expect(bank)


@kernel
def merge_twin(bank: Bank, leader: int) -> None:
    """Keep the surer of two modules that differ by no more than their uncertainty explains."""
    learner, mine, tolerances = bank.learner, bank.modules[leader], np.empty(TERMS)
    for i in range(TERMS):
        tolerances[i] = _TWINS * learner.magnitude / max(learner.typical[i], _RAREST)
    for index in range(len(bank.modules)):
        other = bank.modules[index]
        limit = _TWIN_SEPARATION if mine.samples and other.samples else _UNTRIED_SEPARATION
        # The load alone tells most modules apart, and is much quicker to compare.
        spread = mine.covariance[SIN, SIN] + other.covariance[SIN, SIN] + tolerances[SIN] ** 2
        near = (mine.weights[SIN] - other.weights[SIN]) ** 2 < limit * spread
        comparable = other.active and index != leader and near
        if comparable and regression.separation(mine, other, tolerances) < limit:
            vaguer = _vagueness(learner, mine) > _vagueness(learner, other)
            life.merge(bank, index if vaguer else leader, leader if vaguer else index)
            return


@inner
def _vagueness(learner: Record, model: Record) -> float:
    """The uncertainty of a model's predictions, relative to their size."""
    total = 0.0
    for i in range(TERMS):
        total += learner.typical[i] ** 2 * abs(model.covariance[i, i])
    return math.sqrt(total) / (magnitude(learner, model.weights) + 1e-12)


@inner
def publish(bank: Bank, slack: float) -> bool:
    """Hand the planner the weights of each module that has moved. True if any has."""
    learner, moved = bank.learner, False
    for module in bank.modules:
        if not module.active:
            continue
        distance = 0.0
        for i in range(TERMS):
            distance += (learner.typical[i] * (module.expected[i] - module.planned[i])) ** 2
        tolerance = min(
            max(_REPLAN_SHARE * _vagueness(learner, module), _REPLAN_LEAST), _REPLAN_MOST
        )
        if math.sqrt(distance) > slack * tolerance * magnitude(learner, module.weights):
            for i in range(TERMS):
                module.planned[i] = module.expected[i]
            module.version += 1
            moved = True
    return moved
