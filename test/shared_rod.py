"""A partnered agent and its observer on a simulated rod, as the nodes run them, in made-up time."""

from typing import NamedTuple

from mosaic_mr_ros.core.partner import PartnerEstimator
from mosaic_mr_ros.signals.joint import JointSample
from mosaic_mr_ros.signals.partner_watch import PartnerWatch
from mosaic_mr_ros.signals.timeline import HeldSignal
from mosaic_mr_ros.world.laws import state_reward

STEP, STEPS_IN_TICK = 0.005, 10


class Moment(NamedTuple):
    sample: JointSample
    command: float  # that acted up to this sample
    truth: float
    estimate: float


class SharedRod:
    def __init__(self, solo, world):
        self.agent, self.world = solo.with_settings(partnered=True), world
        self.watch = PartnerWatch(PartnerEstimator(solo), solo.settings)
        self.moments, self._commands = [], HeldSignal()
        self._commands.set(0.0, world.time)

    def run(self, seconds, goal=None, steering=None):
        """Towards the reward's `goal`, or wherever `steering` says."""
        for _ in range(round(seconds / STEP)):
            command = self._commands.value
            now, *reading = self.world.step(command, STEP)
            sample = JointSample(*reading, now, now, round(now * 1e9), 1)
            estimate = self.watch.update(sample, self._commands)
            truth = self.world.truth["partner_torque"]
            self.moments.append(Moment(sample, command, truth, estimate))
            if len(self.moments) % STEPS_IN_TICK == 0:
                self._tick(sample, goal, steering)

    def _tick(self, sample, goal, steering):
        push = sum(moment.estimate for moment in self.moments[-STEPS_IN_TICK:]) / STEPS_IN_TICK
        if steering:
            steering.feel(*sample[:2], push, STEP * STEPS_IN_TICK)
            aim = {"reward_prior": steering.goal}
        else:
            aim = {"reward": state_reward(sample.angle, goal)}
        self._commands.set(self.agent.act(*sample[:2], external_torque=push, **aim), sample.time)
