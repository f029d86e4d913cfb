"""Bayes' rule over the modules of any bank."""

import math

from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Array


@kernel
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


@kernel
def forget_evidence(modules: Array) -> None:
    for module in modules:
        module.evidence = 0.0


@kernel
def most_responsible(modules: Array) -> int:
    """The index of the leading module, or -1 in an empty bank."""
    leader, share = -1, -1.0
    for index in range(len(modules)):
        if modules[index].active and modules[index].responsibility > share:
            leader, share = index, modules[index].responsibility
    return leader


@kernel
def free_slot(modules: Array) -> int:
    """The first unused index, or -1 in a full bank."""
    for index in range(len(modules)):
        if not modules[index].active:
            return index
    return -1


@kernel
def heavy_tailed(error: float, variance: float) -> float:
    """Log density of Student's t with 4 degrees of freedom, up to a constant.

    One wild sample says little under it, where a Gaussian would let it decide.
    """
    return -0.5 * math.log(variance * (1 + error * error / (4 * variance)) ** 5)
