"""The imitator, steering and the upper level, each on its own."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from shared_rod import SharedRod

from mosaic_mr_ros import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.social.hierarchy import UpperLevel
from mosaic_mr_ros.social.imitation import Imitator
from mosaic_mr_ros.social.repertoire import known_goals
from mosaic_mr_ros.social.steering import Steering
from mosaic_mr_ros.world.world import World

ANY = st.floats(-3, 3) | st.floats()


def degrees(agent, prior):
    return round(math.degrees(known_goals(agent)[int(np.argmax(prior))]) / 10) * 10


def test_goals_are_listed_from_left_to_right(agent):
    assert np.degrees(list(known_goals(agent).values())) == pytest.approx([-60, 0, 60], abs=2)


@pytest.mark.parametrize("reader", [Imitator, Steering, UpperLevel])
def test_an_agent_without_goals_is_refused(reader):
    with pytest.raises(InputError, match="two or more"):
        reader(Agent(torque_limit=15))


@pytest.mark.parametrize(("rate", "turns"), [(10, 0), (20, -300), (1000, 1)])
def test_a_rod_moved_by_hand_shows_its_goal_at_any_rate_and_on_any_turn(agent, rate, turns):
    imitator, random, named = Imitator(agent), np.random.default_rng(0), []
    for start, end in ((180, 75), (75, 5), (5, -55)):
        path = np.interp(np.arange(3 * rate) / rate, (0, 1), np.radians((start, end)))
        for angle in path + random.normal(0, 0.002, len(path)):
            imitator.watch(angle % math.tau + turns * math.tau, 1 / rate)
        named.append(degrees(agent, imitator.goal))
        assert [shares.sum() for shares in imitator.responsibilities] == pytest.approx([1] * 3)
    assert named == [60, 0, -60]


def test_a_hanging_demonstrator_shows_no_goal_and_watching_changes_nothing(agent):
    imitator, before = Imitator(agent), agent.snapshot().arrays
    for _ in range(400):
        imitator.watch(math.pi - 0.02, 0.05)
    assert imitator.goal is None
    for angle in [-1.0] * 40 + [math.nan] * 5 + [math.pi] * 100:
        imitator.watch(angle, 0.05)
    assert degrees(agent, imitator.goal) == -60
    assert all(np.array_equal(before[k], after) for k, after in agent.snapshot().arrays.items())


def steer(agent, script, partnered):
    """The goal after each (seconds, wind, push) of a person at the rod."""
    observer, agent = PartnerEstimator(agent), agent.with_settings(partnered=partnered)
    steering, torque, goals = Steering(agent), 0.0, []
    world = World(plugins=["wind", "push"], push={"duration": 1e4})
    for seconds, wind, push in script:
        world.set("wind", force=wind)
        world.set("push", torque=push)
        for _ in range(round(seconds / 0.05)):
            state = world.angle, world.velocity
            felt = observer.update(*state, torque, 0.05) if partnered else agent.partner_torque
            steering.feel(*state, felt, 0.05)
            torque = agent.act(*state, external_torque=felt * partnered, reward_prior=steering.goal)
            if not partnered:
                agent.learn()
            world.advance(torque, 0.05)
        goals.append(degrees(agent, steering.goal))
    return goals


@pytest.mark.parametrize("partnered", [True, False])
def test_each_push_moves_on_by_one_goal_and_stops_at_the_last(agent, partnered):
    script = [step for push in (0, 1.5, 1.5, -4, -1.5) for step in ((0.6, 0, push), (4, 0, 0))]
    assert steer(agent, script, partnered)[1::2] == [0, 60, 60, 0, -60]


@pytest.mark.parametrize("partnered", [True, False])
def test_wind_a_knock_and_a_light_touch_do_not_steer(agent, partnered):
    right = [(4, 0, 0), (0.6, 0, 2), (4, 0, 0)]
    disturbed = [(3, 5, 0), (3, 0, 0), (0.1, 0, -5), (3, 0, 0), (3, 0, -0.5), (3, 0, 0)]
    assert steer(agent, right + disturbed, partnered)[2:] == [60] * 7


@pytest.mark.parametrize("push", [1.2, 2.0])
@pytest.mark.parametrize("seed", range(8))
def test_a_lasting_push_is_neither_wind_nor_a_spring(agent, push, seed):
    world = World(plugins=["push"], push={"torque": 0, "duration": 1e4}, seed=seed)
    rod = SharedRod(agent, world)
    steering = Steering(rod.agent)
    rod.run(np.random.default_rng(seed).uniform(0, 4), steering=steering)
    for torque, rest in (push, 50), (-push, -50), (0, -46):
        world.set("push", torque=torque)
        rod.run(8.02, steering=steering)
        for sample, _, _, estimate in rod.moments[-600:]:
            assert abs(math.degrees(math.remainder(sample.angle, math.tau)) - rest) < 12
            assert abs(estimate - torque) < 0.1


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.tuples(ANY, ANY, ANY, st.just(0.05) | ANY), max_size=40))
def test_any_input_leaves_a_valid_goal(three_goals, samples):
    imitator, steering = Imitator(three_goals), Steering(three_goals)
    for angle, velocity, push, dt in samples:
        imitator.watch(angle, dt)
        steering.feel(angle, velocity, push, dt)
    assert np.isfinite(np.concatenate(imitator.responsibilities)).all()
    for goal in (steering.goal, imitator.goal):
        assert goal is None or goal.sum() == pytest.approx(1)


def test_the_upper_level_finds_each_contexts_goal_under_noisy_negative_payoffs(agent):
    upper, random, pays = UpperLevel(agent, 2), np.random.default_rng(0), (60, -60)
    for context in (0, 1) * 60:
        goal = degrees(agent, upper.choose(np.eye(2)[context]))
        upper.pay(-50 + (goal == pays[context]) + random.normal(0, 0.3))
    assert tuple(degrees(agent, upper.choose(c, explore=False)) for c in np.eye(2)) == pays


def test_the_upper_level_refuses_what_would_spoil_it(agent):
    upper = UpperLevel(agent, 2)
    for context in ([1.0], [math.nan, 1.0], [-1.0, 2.0]):
        with pytest.raises(InputError, match="2 finite shares"):
            upper.choose(context)
    with pytest.raises(InputError, match="8 finite shares"):
        upper.copy([1.0, 0.0], [math.nan] * 8)
    with pytest.raises(InputError, match="finite"):
        upper.pay(math.nan)
    assert not upper.worth.any()
