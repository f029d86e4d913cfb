"""Bayes' rule over the modules of any bank, and the slots that they take."""

import math

from mosaic_mr_ros.core.jit import inner, kernel
from mosaic_mr_ros.core.state import Array, layout

NEGLIGIBLE = 0.01  # a responsibility below this is not worth a term
BELIEF = layout(
    active=bool, log_likelihood=float, evidence=float, log_prior=float, responsibility=float
)


@inner
def update_responsibilities(modules: Array, decay: float, floor: float) -> None:
    """Equations 2.1, 2.4 and 2.7, from each module's `log_likelihood` and `log_prior`.

    `evidence` is the temporal prior of A.1, A.2 and C.1, C.2 in logarithms: past likelihoods,
    multiplied by `decay` each call. No module falls more than `floor` behind the best, which
    bounds the time to notice a change.
    """
    best = -math.inf
    for module in modules:
        if module.active:
            module.evidence = decay * module.evidence + module.log_likelihood
            best = max(best, module.evidence)
    for module in modules:
        if module.active:
            module.evidence = max(module.evidence - best, -floor)
    normalise(modules)


@kernel
def normalise(modules: Array) -> None:
    """Responsibilities from the evidence and priors as they stand."""
    best = -math.inf
    for module in modules:
        if module.active:
            best = max(best, module.evidence + module.log_prior)
    total = 0.0
    for module in modules:
        module.responsibility = (
            math.exp(module.evidence + module.log_prior - best) if module.active else 0.0
        )
        total += module.responsibility
    if total > 0:
        for module in modules:
            module.responsibility /= total


@inner
def forget_evidence(modules: Array, lead: float) -> None:
    """Leave the best module at most `lead` nats ahead."""
    for module in modules:
        module.evidence = max(module.evidence, -lead)


@inner
def most_responsible(modules: Array) -> int:
    """The index of the leading module, or -1 in an empty bank."""
    leader, share = -1, -1.0
    for index in range(len(modules)):
        if modules[index].active and modules[index].responsibility > share:
            leader, share = index, modules[index].responsibility
    return leader


@inner
def free_slot(modules: Array) -> int:
    """The first unused index, or -1 in a full bank."""
    for index in range(len(modules)):
        if not modules[index].active:
            return index
    return -1


@inner
def occupy(modules: Array, slot: int) -> None:
    """Put a new module to work, level with the best."""
    modules[slot].active, modules[slot].evidence = True, 0.0
    normalise(modules)


@inner
def vacate(modules: Array, slot: int) -> None:
    modules[slot].active = False
    normalise(modules)


@inner
def heavy_tailed(error: float, variance: float) -> float:
    """Log density of Student's t with 4 degrees of freedom, up to a constant.

    One wild sample says little under it, where a Gaussian would let it decide.
    """
    return -0.5 * math.log(variance * (1 + error * error / (4 * variance)) ** 5)
