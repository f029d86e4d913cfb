"""Whether what seems a partner's torque is a function of the state, as a magnet's is.

A rival with every term of the forward basis learns beside the modules. If it comes to predict
nearly all that they miss, along a path that it has not yet learnt from, it is a load.
"""

from mosaic_mr_ros.core.banks.bank import RIVAL, Bank, judge, scatter, tolerance
from mosaic_mr_ros.core.banks.forward import magnitude
from mosaic_mr_ros.core.banks.forward_learning import widen
from mosaic_mr_ros.core.jit import inner
from mosaic_mr_ros.core.models.harmonic import GAIN, admit_fine_terms
from mosaic_mr_ros.core.models.regression import absorb, copy_fit
from mosaic_mr_ros.core.state import Record, layout

_PATH = 3.5  # rad in a round, more than one swing-up
_LEFT, _HOPELESS = 0.05, 0.5  # shares of the squared error that a load leaves, and a partner
_NOISE_SHARE = 0.3  # by which the noise may be misjudged

EXAM = layout(
    rounds=int,  # 0 before the rival has begun; the first only teaches it
    path=float,  # rad in this one
    left=float,  # sums of squared errors beyond the noise: the rival's, and the module's
    found=float,
    allowed=float,
)


@inner
def examine(bank: Bank, known: Record, exam: Record) -> bool:
    """Take the latest example, on which `known` has been judged. True if the rival has passed."""
    learner, latest, rival = bank.learner, bank.learner.latest, bank.drafts[RIVAL]
    if not exam.rounds:
        copy_fit(known, rival)
        widen(bank, rival)
        admit_fine_terms(rival.covariance, magnitude(learner, rival.weights), rival.weights[GAIN])
        exam.rounds, exam.path = 1, 0.0
    if not exam.path:
        exam.left = exam.found = exam.allowed = 0.0
    noise = scatter(learner, latest)
    judge(learner, latest, rival)
    absorb(rival, latest.features, latest.target, tolerance(learner, latest))
    exam.path += latest.speed * latest.duration
    exam.left += rival.error**2 - noise
    exam.found += known.error**2 - tolerance(learner, latest)
    exam.allowed += _NOISE_SHARE * noise
    if exam.path < _PATH:
        return False
    excess, judged = exam.left - exam.allowed, exam.rounds > 1 and exam.found > exam.allowed
    exam.rounds, exam.path = (
        0 if judged and excess > _HOPELESS * exam.found else exam.rounds + 1,
        0.0,
    )
    return judged and excess < _LEFT * exam.found
