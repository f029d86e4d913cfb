"""Learning, lowering and stalls in the closed loop, and the supervisor's inputs."""

import math

import pytest
from closed_loop import PAPER, SMALL, Loop

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.safety import arming
from mosaic_mr_ros.safety.supervisor import HELD, STALLED
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.limits import Limits
from mosaic_mr_ros.signals.mechanism import MechanismSample
from mosaic_mr_ros.signals.pacing import Pacer
from mosaic_mr_ros.signals.timeline import HeldSignal, RewardPairing
from mosaic_mr_ros.world.laws import GOAL

RIGS = {
    "paper": (PAPER, GOAL, {}),
    "slow": ({**PAPER, "max_speed": 4, "travel": (-0.5, 4.5)}, GOAL, {}),
    "the long way": ({**PAPER, "travel": (0.2, 6.0)}, -GOAL, {}),
    "small": ({"torque_limit": 2, "max_speed": 10, "travel": (-1, 7.3)}, 0.0, SMALL),
    "real signals": (PAPER, GOAL, {"plugins": ["encoder", "velocity_noise", "delay"]}),
}


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("limits", "goal", "world"), RIGS.values(), ids=RIGS)
def test_learning_from_nothing_trips_nothing(limits, goal, world, seed):
    loop = Loop(limits, goal, seed, **world).run(20)
    assert (loop.supervisor.cause, loop.gate.trips) == ("", 0)
    assert loop.error < 0.4


@pytest.mark.parametrize(("limits", "world"), [(PAPER, {}), ({"torque_limit": 4}, SMALL)])
def test_lowering_is_gentle_and_ends_hanging(limits, world):
    loop = Loop(limits, **world).run(10)
    loop.supervisor.lower()
    loop.fastest = 0
    loop.run(10)
    free_fall = math.sqrt(3 * loop.world.settings.gravity / loop.world.settings.inertia)
    assert loop.fastest < 0.4 * free_fall
    assert not loop.supervisor.commanding
    assert loop.hangs


@pytest.mark.parametrize("after", [1.0, 10.2])
def test_a_five_second_grab_gets_no_torque_within_a_second_and_teaches_nothing(after):
    loop = Loop().run(min(after, 10))
    loop.goal = -GOAL if after > 10 else GOAL
    loop.run(after % 1)
    loop.world.set("grab", hold=True)
    loop.run(1)
    assert (loop.supervisor.cause, loop.torque) == (HELD, 0)
    assert loop.run_until(lambda: loop.torque, 4) == math.inf
    loop.world.set("grab", hold=False)
    assert loop.run(8).error < 0.4
    (model,) = loop.supervisor.agent.forward_models
    assert model[:2] == pytest.approx((1, 9.81), rel=0.05)


@pytest.mark.parametrize("after", [0.0, 0.4, 1.3])
@pytest.mark.parametrize(("plugins", "seconds"), [([], 2), (["encoder", "velocity_noise"], 9)])
def test_a_new_agent_gives_up_on_a_dead_motor_while_the_rod_swings(plugins, seconds, after):
    loop = Loop(plugins=plugins, start_angle=math.pi - 0.06).run(after)
    loop.powered = False
    loop.run(seconds)
    assert (loop.supervisor.cause, loop.torque) == (STALLED, 0)


def sample_at(time, angle, stamp=0):
    rod = JointSample(angle, 0.0, math.nan, time, time, stamp, 1)
    return MechanismSample((rod,), time, time, 1)


def test_a_reward_finds_its_state_whether_it_comes_late_or_early():
    rewards = RewardPairing()
    for i in range(1, 50):
        rewards.add_sample(sample_at(i * 0.01, angle=i, stamp=i))
    rewards.add_reward(0.5, 7, 0.5)
    assert (rewards.take(), rewards.take()) == ((0.5, sample_at(7 * 0.01, 7, 7)), None)
    rewards.add_reward(0.25, 50, 0.5)
    assert rewards.take() is None
    rewards.add_sample(sample_at(0.5, angle=50, stamp=50))
    assert rewards.take() == (0.25, sample_at(0.5, 50, 50))


def test_a_reward_for_no_known_state_is_not_used():
    rewards = RewardPairing()
    rewards.add_sample(sample_at(0, 1.0, stamp=10**12))
    for stamp in range(1, 9):
        rewards.add_reward(0.5, stamp, 0)
    assert rewards.take() is None
    assert "copy the state's stamp" in rewards.problem


def test_a_tick_waits_for_a_fresh_state_but_not_beyond_the_next_tick():
    pacer = Pacer(0.05)
    assert not pacer.on_state(0.995, 0.995)
    assert pacer.on_timer(1.0)
    assert not pacer.on_timer(1.05)
    assert not pacer.on_state(1.01, 1.051)  # from a backlog
    assert pacer.on_state(1.06, 1.06)
    assert [pacer.on_timer(now) for now in (1.1, 1.15, 1.2)] == [False, True, True]


def test_a_held_signal_gives_its_mean_over_time():
    signal = HeldSignal()
    signal.take_mean(1.0)
    signal.set(4.0, 1.75)
    assert signal.take_mean(2.0) == 1.0
    signal.set(0.0, 2.75, ago=0.5)
    assert signal.take_mean(3.0) == 1.0
    signal.set(4.0, 3.0)
    assert signal.take_mean(0.5) == 4.0  # the clock jumped back


@pytest.mark.parametrize(("travel", "hanging"), [((0, 4), math.pi), ((-4, 1), -math.pi)])
def test_zeroing_puts_hanging_inside_the_travel(travel, hanging):
    limits = Limits(torque_limit=1, travel=travel, upright_position=0.3, direction=-1)
    samples = [sample_at(i * 0.1, limits.angle(9.0) + math.tau) for i in range(15)]
    zeroed = limits.model_copy(update=arming.zeros(samples, limits, [math.tau]))
    assert zeroed.angle(9.0) == pytest.approx(hanging)
    with pytest.raises(InputError, match="at rest"):
        arming.zeros([*samples, sample_at(1.5, 0.0)], limits, [0.0])
