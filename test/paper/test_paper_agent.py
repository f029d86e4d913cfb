"""The paper's family through the public `Agent`."""

import copy
import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models.local import SLOPE
from mosaic_mr_ros.studies.blocks import run_block
from mosaic_mr_ros.world.pendulum import Pendulum
from mosaic_mr_ros.world.rollout import Context, agent_policy, roll_out, run_trial
from mosaic_mr_ros.world.task import CASES, PAPER_LIMITS

CALM = CASES["calm-left"]
RANDOM_TRIALS = 24


def live(agent, trials, contexts=None):
    random = np.random.default_rng(0)
    cycle = itertools.cycle(contexts or CASES.values())
    return [run_trial(agent, each, 3.0, random) for each in itertools.islice(cycle, trials)]


def learnt(agent):
    state = agent.state
    parts = (
        state.planner.values,
        state.control.usage,
        state.reward.modules["weights"],
        state.forward.modules["weights"],
    )
    counts = [state.reward.learner.gathered, state.forward.learner.gathered]
    return np.concatenate([*(part.ravel() for part in parts), counts])


def assert_models_are_right(agent):
    peaks = np.sort(agent.modules.reward["centre"][::2])
    assert np.degrees(peaks) == pytest.approx([-60, 60], abs=2)
    # The slope of a line through the sine is a little under 1.
    slopes = np.sort(agent.state.forward.modules["weights"][:, SLOPE])
    assert slopes == pytest.approx(0.84 * np.array([-14.81, -9.81, 9.81, 14.81]), rel=0.06)


@pytest.fixture(scope="module")
def trained():
    agent, random = Agent(method="paper", **PAPER_LIMITS), np.random.default_rng(0)
    live(agent, RANDOM_TRIALS)
    for context in [*CASES.values()] * 4:
        run_block(agent, context, 100, random)
    return agent


@pytest.fixture
def agent(trained):
    return copy.deepcopy(trained)


def test_em_finds_both_goals_and_both_winds(agent):
    assert_models_are_right(agent)


def test_em_needs_no_resets_and_survives_glitches():
    agent, random, state = Agent(method="paper", **PAPER_LIMITS), np.random.default_rng(1), (3.0, 0)
    for context in [*CASES.values()] * 6:
        policy = agent_policy(agent, context.goal)
        trial = roll_out(policy, context, agent.mechanism, state, random, duration=11.3)
        state = trial.end
        agent.act(*state, 900.0)
        agent.learn()
    assert_models_are_right(agent)


@pytest.mark.parametrize(
    ("method", "modules"), [("paper", 4), ("flat", 1), ("mmrl", 4), ("cdrl-4", 4), ("cdrl-16", 16)]
)
def test_each_method_has_its_own_selector(method, modules):
    agent = Agent(method=method, **PAPER_LIMITS)
    live(agent, RANDOM_TRIALS + 1)
    reward, forward, control = agent.responsibilities
    assert (len(reward), len(forward), len(control)) == (4, 4, modules)
    assert control.sum() == pytest.approx(1)
    tied = {"mmrl": forward, "cdrl-4": reward * forward, "cdrl-16": np.outer(reward, forward)}
    if method in tied:
        assert control == pytest.approx(tied[method].ravel() / tied[method].sum(), abs=1e-9)


def test_leaving_out_learn_freezes_it(agent):
    before = learnt(agent)
    trials = [run_trial(agent, c, 3.0, np.random.default_rng(0), False) for c in CASES.values()]
    assert (learnt(agent) == before).all()
    assert min(trial.earned for trial in trials) > 5.5
    assert np.ptp(trials[0].torques[-20:]) < 0.1  # no exploration
    assert not run_trial(
        Agent(method="paper", torque_limit=15), CALM, 3.0, np.random.default_rng(0), False
    ).torques.any()


def test_the_td_error_overrules_the_usage_prior(agent):
    live(agent, 1, [CALM])
    leader = agent.responsibilities.control.argmax()
    agent.state.planner.values[leader] -= 0.5
    run_trial(agent, CALM, 3.0, np.random.default_rng(0), learn=False)
    assert agent.responsibilities.control[leader] < 0.01


@pytest.mark.parametrize("age", [5, 21, 30])  # random actions, EM, TD learning
def test_a_checkpoint_resumes_exactly(age, tmp_path):
    agent = Agent(method="paper", **PAPER_LIMITS)
    live(agent, age)
    agent.save(tmp_path / "agent.npz")
    twin = Agent.load(tmp_path / "agent.npz")
    assert (live(agent, 3)[-1].torques == live(twin, 3)[-1].torques).all()


def test_the_compiled_loop_is_the_public_agent(agent):
    twin, random = copy.deepcopy(agent), np.random.default_rng(4)
    start = math.pi + random.uniform(-math.pi / 4, math.pi / 4)
    block = run_block(twin, CALM, 1, np.random.default_rng(4))[0]
    assert run_trial(agent, CALM, start, random).earned == pytest.approx(block.earned[0])


@pytest.mark.parametrize(("inertia", "max_speed"), [(1.0, 5.0), (0.05, 12.0)])
def test_exploration_starts_small_and_respects_the_speed_limit(inertia, max_speed):
    agent = Agent(method="paper", torque_limit=15.0, max_speed=max_speed)
    trials = live(agent, 40, [Context(Pendulum(inertia, 9.81 * inertia), 1.0)])
    assert np.abs(trials[0].torques[:5]).max() < 1.5
    assert max(np.abs(trial.velocities).max() for trial in trials) < max_speed


@pytest.mark.parametrize("fresh", [True, False])
def test_a_held_rod_is_left_alone_and_teaches_no_model(agent, fresh):
    agent = Agent(method="paper", **PAPER_LIMITS) if fresh else agent
    agent.reset()
    for _ in range(60 if fresh else 20):
        torque = agent.act(3.1, 0.0, -0.5)
        agent.learn()
        if agent.stalled:
            break
    assert agent.stalled and torque == 0
    assert not fresh or agent.state.forward.learner.gathered <= 1


BAD = st.sampled_from([math.nan, math.inf, -math.inf, 1e300, -1e9, 1e-300])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(*[st.floats(-20, 20) | BAD] * 7), max_size=20), st.booleans())
def test_no_sample_gives_a_torque_outside_the_limit(trained, samples, fresh):
    agent = Agent(method="paper", **PAPER_LIMITS) if fresh else copy.deepcopy(trained)
    for angle, velocity, reward, *rest in samples:
        names = ("dt", "applied_torque", "external_torque", "reward_angle")
        assert abs(agent.act(angle, velocity, reward, **dict(zip(names, rest, strict=True)))) <= 15
        agent.learn()
    copy.deepcopy(agent)  # refuses a state that is not finite


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e9])
@pytest.mark.parametrize("field", ["angle", "velocity", "dt", "applied_torque"])
def test_a_bad_sample_teaches_nothing(agent, field, bad):
    live(agent, 1)
    before = learnt(agent)
    agent.act(**{"angle": -0.8, "velocity": 0.0, "reward": 0.9, field: bad})
    agent.learn()
    assert (learnt(agent) == before).all()


def test_limited_travel_is_refused():
    with pytest.raises(InputError, match="continuous travel"):
        Agent(method="paper", torque_limit=15, travel=(-4, 4))
