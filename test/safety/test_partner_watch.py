import math

import numpy as np
import pytest
from shared_rod import SharedRod

from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.partner_watch import PartnerWatch
from mosaic_mr_ros.signals.timeline import HeldSignal
from mosaic_mr_ros.studies.train import TrainSettings, train
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.world import World


@pytest.fixture(scope="module")
def agent():
    return train(TrainSettings(rounds=2))


@pytest.mark.parametrize(
    ("effort", "every", "lost"),
    [(None, 1, 0), (None, 1, 0.1), (math.nan, 1, 0), (0.0, 1, 0), (None, 10, 0)],
    ids=["measured", "lost states", "no effort", "zeros for effort", "20 Hz"],
)
def test_a_steady_push_is_found_under_a_stepping_torque(agent, effort, every, lost):
    watch, commands = PartnerWatch(PartnerEstimator(agent), agent.settings), HeldSignal()
    world, random, estimates = World(plugins=[]), np.random.default_rng(0), []
    for step in range(1000):
        if step % 10 == 3:
            commands.set(random.uniform(-5, 5), world.time)
        now, angle, velocity, _ = world.step(commands.value + 1.0, 0.005)
        if step % every == 0 and random.random() >= lost:
            reported = commands.value if effort is None else effort
            estimates.append(
                watch.update(JointSample(angle, velocity, reported, now, now, 0, 1), commands)
            )
    errors = np.array(estimates[len(estimates) // 10 :]) - 1
    assert math.sqrt(np.mean(errors**2)) < 0.15


def test_a_stalling_computer_does_not_pass_for_a_slow_driver(agent):
    watch, commands = PartnerWatch(PartnerEstimator(agent), agent.settings), HeldSignal()
    commands.set(1.0, 0.0)
    for now in np.cumsum([0.005] * 50 + [0.1] * 20):
        watch.update(JointSample(math.pi, 0.0, 1.0, now, now, 0, 1), commands)
    assert watch.measured


@pytest.fixture(scope="module")
def moments(agent):
    """A swing-up, and a change of goal, under a steady push."""
    rod = SharedRod(agent, World(plugins=["push"], push={"torque": 0.5, "at": 0, "duration": 99}))
    rod.run(4, GOAL)
    rod.run(4, -GOAL)
    return rod.moments


def replay(agent, moments, reported, jitter=0.0):
    """The estimate's errors, and whether the effort was believed, if the driver's is `reported`."""
    watch, commands = PartnerWatch(PartnerEstimator(agent), agent.settings), HeldSignal()
    random, rows = np.random.default_rng(0), []
    for index, (sample, command, truth, _) in enumerate(moments):
        commands.set(command, sample.time - 0.005 + random.uniform(0, jitter))
        estimate = watch.update(sample._replace(effort=reported(index)), commands)
        rows.append((estimate - truth, watch.measured))
    return np.array(rows).T


def rms(errors):
    return math.sqrt(np.mean(errors[20:] ** 2))


NOISE = np.random.default_rng(0).normal(size=1600)
FAULTS = {
    "raw current": lambda effort, i: 370 * effort[i],
    "amperes": lambda effort, i: effort[i] / 0.6,
    "wrong sign": lambda effort, i: -effort[i],
    "20% high": lambda effort, i: 1.2 * effort[i],
    "20% low": lambda effort, i: 0.8 * effort[i],
    "an offset": lambda effort, i: effort[i] + 0.3,
    "an offset that hides the push": lambda effort, i: effort[i] + 0.5,
    "stuck": lambda effort, i: effort[550],
    "noisy": lambda effort, i: effort[i] + NOISE[i],
    "late": lambda effort, i: effort[max(i - 8, 0)],
    "no sign": lambda effort, i: abs(effort[i]),
    "saturated": lambda effort, i: np.clip(effort[i], -5, 5),
    "renewed at 10 Hz": lambda effort, i: effort[i - i % 20],
    "NaN at times": lambda effort, i: effort[i] if i % 7 else math.nan,
}


@pytest.mark.parametrize("span", [range(1600), range(600, 1000)], ids=["always", "for a while"])
@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_bad_effort_does_not_spoil_the_estimate(agent, moments, fault, span):
    effort = [moment.sample.effort for moment in moments]
    errors, believed = replay(
        agent, moments, lambda i: fault(effort, i) if i in span else effort[i]
    )
    assert rms(errors) < 0.05
    assert span.stop == len(moments) or believed[-100:].all()


def test_a_good_effort_is_believed_and_beats_commands_that_are_heard_late(agent, moments):
    errors, believed = replay(agent, moments, lambda i: moments[i].sample.effort, jitter=0.005)
    assert believed[100:].all()
    assert rms(errors) < rms(replay(agent, moments, lambda i: math.nan, jitter=0.005)[0]) / 2
