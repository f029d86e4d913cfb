"""Whether each drive of a chain still moves its joint.

A new load's module would explain a dead motor away in part, so the judge is the last module that
was trusted. A motor is dead if the judge explains every joint without it, and better than any
working one does. A steady load can cancel a command, so only changes between examples count.
"""

from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.chain.bank import Bank, allowance
from mosaic_mr_ros.core.chain.dynamics import DRIVE, dry_term
from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.chain.momentum import stride
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS, MAX_TERMS, WEIGHTS
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Array, Record, layout

_SLACK = 0.1  # share of a command by which the judge may miss
_MISFIT, _DECISIVE = 6.0, 12.0  # variances: that it may miss by, and that count in full
_HANDICAP = 4.0  # on the square of its error: a heavy payload's module is rough at first
_BACKWARDS = 2.0  # times as roughly and as soon is a reversed motor believed, since it runs away
_VERDICT = 0.5  # s of decisive examples, in which a new load's module would have become good
_FADING = 0.1  # of an example, by which doubt fades without evidence

STALL = layout(
    known=bool,  # there is a judge
    weights=WEIGHTS,
    noise=EACH_JOINT,
    follows=bool,  # `features` are those of the example before
    features=(float, (MAX_JOINTS, MAX_TERMS)),
    doubt=EACH_JOINT,  # s
)


@inner
def watch(chain: Record, forward: Bank, mature: bool, stall: Record) -> bool:
    """Take the forward bank's latest example. True if a drive is dead, reversed or held."""
    basis, leader, worst = forward.model, most_responsible(forward.modules), 0.0
    fit, explained, evidence = forward.fits[leader, 0], stall.follows, vector(MAX_JOINTS)
    for joint in range(chain.joints if stall.known else 0):
        now, before = forward.learner.latest[joint], stall.features[joint]
        drive, answer, size = _forces(basis, stall.weights, now)
        last_drive, last_answer, _ = _forces(basis, stall.weights, before)
        noise = stall.noise[joint]
        noise += allowance(forward, fit, joint, size, now[dry_term(basis, joint)])
        error = last_error = 0.0  # of the leader
        for term in range(basis.first[MAX_OUTPUTS]):
            error += fit.weights[term] * now[term]
            last_error += fit.weights[term] * before[term]
            before[term] = now[term]
        asked, given = drive - last_drive, answer - last_answer
        dead = _weigh(asked, min(abs(given - asked), abs(error - last_error)), given, noise)
        working = min(abs(answer - drive), abs(error))
        backwards = _weigh(drive, working, answer + drive, _BACKWARDS**2 * noise)
        explained &= dead[0] or backwards[0]
        evidence[joint] = _BACKWARDS * backwards[1] if backwards[1] > 0 else dead[1]
    for joint in range(chain.joints if stall.known else 0):
        weight = evidence[joint][0] - _FADING if explained else -1.0
        stall.doubt[joint] = max(stall.doubt[joint] + stride(chain) * chain.period * weight, 0.0)
        worst = max(worst, stall.doubt[joint])
    stall.follows = stall.known
    if mature and not (forward.modules[leader].on_trial or worst or forward.learner.novelty):
        stall.known = True
        for joint in range(chain.joints):
            stall.noise[joint] = fit.noise[joint]
        for term in range(basis.first[MAX_OUTPUTS]):
            stall.weights[term] = fit.weights[term]
    return worst > _VERDICT


@inner
def _forces(basis: Record, weights: Array, features: Array) -> tuple[float, float, float]:
    """On one joint: the drive's, that which the motion shows, and the squares of its parts."""
    drive = answer = size = 0.0
    for which in range(MAX_OUTPUTS):
        part = 0.0
        for term in range(basis.first[which], basis.first[which + 1]):
            part += weights[term] * features[term]
        if which >= DRIVE:
            drive -= part
        else:
            answer, size = answer + part, size + part * part
    return drive, answer, size


@inner
def _weigh(asked: float, working: float, faulty: float, noise: float) -> tuple[bool, float]:
    """Whether either of two errors is small, and from −1 to 1, whether the fault's is smaller."""
    working, faulty = working**2, faulty**2
    allowed = _MISFIT * noise + (_SLACK * asked) ** 2
    evidence = min(max((working - _HANDICAP * faulty) / (_DECISIVE * noise), -1.0), 1.0)
    return min(working, faulty) < allowed, evidence if faulty < allowed else min(evidence, 0.0)


@inner
def restart(stall: Record) -> None:
    stall.follows = False
    for index in range(len(stall.doubt)):
        stall.doubt[index] = 0.0
