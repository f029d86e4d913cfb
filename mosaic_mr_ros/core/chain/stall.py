"""Whether each drive of a chain still moves its joint as it did.

A new load's module would explain a dead motor away, so the judge is the last module that was
trusted. It still explains every joint if the dead motor is left out, which no new load allows.
A steady load can cancel a command, so for that only changes between examples count.
"""

from mosaic_mr_ros.core.banks.responsibility import most_responsible
from mosaic_mr_ros.core.chain.bank import Bank, allowance
from mosaic_mr_ros.core.chain.dynamics import DRIVE, dry_term
from mosaic_mr_ros.core.chain.joints import EACH_JOINT
from mosaic_mr_ros.core.chain.momentum import stride
from mosaic_mr_ros.core.chain.terms import MAX_OUTPUTS, WEIGHTS
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.lanes import vector
from mosaic_mr_ros.core.mechanism import MAX_JOINTS
from mosaic_mr_ros.core.state import Record, layout

_DEAD = 0.1  # share of a change of command that is answered: half that of five times the inertia
_MISFIT, _DECISIVE = 6.0, 12.0  # variances: that a change may be missed by, and that count in full
_BACKWARDS = 2.0  # times as roughly and as soon is a reversed motor believed: no load is like it
_VERDICT = 0.3  # s of such examples: those that straddle a change of load can show anything
_FADING = 0.1  # of an example, by which doubt fades without evidence

STALL = layout(
    known=bool,  # there is a judge
    weights=WEIGHTS,
    noise=EACH_JOINT,
    follows=bool,  # these two are of the example before
    drive=EACH_JOINT,
    answer=EACH_JOINT,  # the forces that the motion shows
    doubt=EACH_JOINT,  # s
)


@inner
def watch(chain: Record, forward: Bank, mature: bool, stall: Record) -> bool:
    """Take the forward bank's latest example. True if a drive is dead, reversed or held."""
    basis, leader, worst = forward.model, most_responsible(forward.modules), 0.0
    fit, explained, evidence = forward.fits[leader, 0], stall.follows, vector(MAX_JOINTS)
    for joint in range(chain.joints if stall.known else 0):
        features, drive, answer, size = forward.learner.latest[joint], 0.0, 0.0, 0.0
        for which in range(MAX_OUTPUTS):
            part = 0.0
            for term in range(basis.first[which], basis.first[which + 1]):
                part += stall.weights[term] * features[term]
            drive, answer = (drive - part, answer) if which >= DRIVE else (drive, answer + part)
            size += part * part * (which < DRIVE)
        asked, given = drive - stall.drive[joint], answer - stall.answer[joint]
        noise = stall.noise[joint]
        noise += allowance(forward, fit, joint, size, features[dry_term(basis, joint)])
        dead = _weigh(given, asked, 0.0, noise)
        backwards = _weigh(answer / _BACKWARDS, drive / _BACKWARDS, -1.0, noise)
        explained &= dead[0] or backwards[0]
        evidence[joint] = _BACKWARDS * backwards[1] if backwards[1] > 0 else dead[1]
        stall.drive[joint], stall.answer[joint] = drive, answer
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
def _weigh(given: float, asked: float, share: float, noise: float) -> tuple[bool, float]:
    """Whether a motor that gives all or else `share` explains a force, and from −1 to 1, which."""
    working, faulty = (given - asked) ** 2, (given - share * asked) ** 2
    allowed = _MISFIT * noise + (_DEAD * asked) ** 2
    evidence = min(max((working - faulty) / (_DECISIVE * noise), -1.0), 1.0)
    return min(working, faulty) < allowed, evidence if faulty < allowed else min(evidence, 0.0)


@inner
def restart(stall: Record) -> None:
    stall.follows = False
    for index in range(len(stall.doubt)):
        stall.doubt[index] = 0.0
