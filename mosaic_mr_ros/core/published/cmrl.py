"""Combinatorial model-based reinforcement learning (Doya et al., 2003, section 2).

The models learn from every tick. A trial ends at `reset` or after five seconds; the controllers'
update then runs in slices, in the next calls of `learn`.
"""

from mosaic_mr_ros.core.banks.responsibility import forget_evidence
from mosaic_mr_ros.core.control.exploration import smooth_noise
from mosaic_mr_ros.core.jit import Handle, inner, kernel
from mosaic_mr_ros.core.published import cmrl_models as models
from mosaic_mr_ros.core.published import cmrl_values as values
from mosaic_mr_ros.core.published import local
from mosaic_mr_ros.core.sample import Sample
from mosaic_mr_ros.core.settings import AgentSettings
from mosaic_mr_ros.core.state import Record, State
from mosaic_mr_ros.core.undo import undo_if_misled

TRIAL = 5.0  # s
_NOISE, _NOISE_MEMORY = 0.6, 0.3  # of the torque limit; s
_NOISE_HALVING = 10  # trials
_LAST_GOAL = 3.0  # nats that it keeps over a reset: so few that the next reward can overrule it


def allocate(settings: AgentSettings) -> State:
    limits = settings.mechanism().limits()
    controllers = values.make_controllers(limits, weighted=settings.method != "cmrl")
    return local.make_state(settings, *models.make_banks(limits), controllers)


@kernel
def tick(handle: Handle, fields: tuple[float, ...]) -> float:
    state, sample = handle.state, Sample(*fields)
    limits, intake = state.limits, state.intake
    learning, intake.learning = intake.learning, False
    if not local.take_in(state, sample):
        return 0.0
    if intake.rewarded:
        models.judge_reward(limits, state.reward.modules, intake.reward)
    models.localise(state.reward.modules, sample.angle)
    models.localise(state.forward.modules, sample.angle)
    if intake.moved:
        models.judge_motion(limits, state.forward.modules, intake.move)
    if not intake.has_goal:
        return 0.0

    values.select(state, sample.angle, sample.velocity)
    share = values.weighted_greedy(state, sample.angle, sample.velocity)
    if learning and not limits.partnered:
        noise = _NOISE / (1 + (state.planner.progress.updates / _NOISE_HALVING) ** 2)
        share += noise * smooth_noise(limits, state.explorer, _NOISE_MEMORY)
    return local.govern(limits, state.governor, sample, share * limits.torque_limit)


@kernel
def learn(handle: Handle) -> bool:
    state = handle.state
    limits, intake, progress = state.limits, state.intake, state.planner.progress
    intake.learning = True
    if undo_if_misled(state):
        return False
    if intake.rewarded:
        models.learn_reward(limits, state.reward, intake.reward)
        progress.elapsed += limits.period
    # A rod that stands still may be held, and teaches nothing.
    if intake.moved and not (intake.still or limits.partnered):
        local.teach_governor(limits, state.governor, intake.move)
        models.learn_motion(limits, state.forward.modules, intake.move)
    intake.moved = intake.rewarded = False
    if progress.elapsed > TRIAL - limits.period / 2:
        _end_trial(progress)
    elif progress.rows_left:
        values.continue_update(state)
    elif progress.due:
        values.begin_update(state)
    return False


@inner
def _end_trial(progress: Record) -> None:
    progress.due |= progress.elapsed > 0
    progress.elapsed = 0.0


@kernel
def reset(handle: Handle) -> None:
    state = handle.state
    local.break_off(state)
    _end_trial(state.planner.progress)
    forget_evidence(state.reward.modules, _LAST_GOAL)
    forget_evidence(state.control.modules, _LAST_GOAL)
