"""Which known load a chain has, judged by the outside torque that each module needs on a joint."""

import math

from mosaic_mr_ros.core.banks.responsibility import BELIEF, heavy_tailed, update_responsibilities
from mosaic_mr_ros.core.jit import kernel
from mosaic_mr_ros.core.state import Array, layout

# A partner's torque is usually small and usually changes slowly; both as shares of the limit.
_TYPICAL = 0.035
_TYPICAL_CHANGE = 0.005
_PUSH = 0.04  # above which a torque is clearly not zero, and lasts as likely at any size
_SIZE_WEIGHT = 3.0  # of the torque's size beside its change; settles a change of load in a window
_SWITCH = 10.0  # nats against a change of dynamics in any one window
_FLOOR = 30.0  # nats by which a module may trail: bounded, so that it can take over again

PUSH = layout(BELIEF, share=float, next_share=float)  # of the limit: in the last window, and now


@kernel
def weigh_pushes(modules: Array, noise: float, continuous: bool) -> None:
    """Favour the model under which the partner's torque is small and follows on from the last.

    When the load changes, the torque jumps under the old model but runs on smoothly from the old
    model's estimate to the new one's, so each module is scored by its best predecessor.

    A push's size counts once, as the prior. Added up over the windows, it would hand a lasting push
    to any model that makes it smaller. Only a torque that stays near zero gathers evidence.
    """
    for module in modules:
        if module.active:
            best = -math.inf if continuous else module.evidence
            for earlier in modules:
                if earlier.active and continuous:
                    change = module.next_share - earlier.share
                    score = earlier.evidence + heavy_tailed(change, _TYPICAL_CHANGE**2 + 3 * noise)
                    best = max(best, score if earlier.share == module.share else score - _SWITCH)
            size, variance = abs(module.next_share), _TYPICAL**2 + noise
            module.log_prior = _SIZE_WEIGHT * heavy_tailed(size, variance)
            size = min(size, _PUSH + 2 * math.sqrt(noise))
            module.log_likelihood = best + _SIZE_WEIGHT * heavy_tailed(size, variance)
    for module in modules:
        module.share = module.next_share
    update_responsibilities(modules, 0.0, _FLOOR)
