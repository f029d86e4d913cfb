"""The supervisor, the gate and a real agent on a simulated rig, in simulated time."""

import math

from mosaic_mr_ros import Agent
from mosaic_mr_ros.safety.arming import not_hanging
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.settings import GuardSettings, SupervisorSettings
from mosaic_mr_ros.safety.supervisor import Inputs, Supervisor
from mosaic_mr_ros.world.laws import GOAL
from mosaic_mr_ros.world.world import World

STEP = 0.005  # s
PAPER = {"torque_limit": 15}
SMALL = {"inertia": 0.143, "gravity": 2.81, "damping": 0.1, "coulomb": 0.093}


class Loop:
    """`sensor` maps each (position, velocity) to what the driver sends, every `every` steps.

    The motor gives `powered` times the torque, and `hand` adds its own.
    """

    def __init__(
        self,
        limits=PAPER,
        goal=GOAL,
        seed=0,
        agent=None,
        sensor=None,
        every=1,
        settings=(),
        **world,
    ):
        settings = SupervisorSettings(**limits, **dict(settings), seed=seed)
        self.world, self.goal = World(**{"plugins": ["grab"], "seed": seed, **world}), goal
        self.gate = Gate(GuardSettings(**limits))
        agent = agent or Agent(**settings.for_agent())
        self.supervisor = Supervisor(settings, agent, Inputs(settings))
        self.steps, self.fastest, self.powered = 0, 0.0, 1
        self.sensor, self.every, self.sent = sensor or (lambda *reading: reading), every, None
        self.hand = lambda world: 0.0
        self.arm()

    def arm(self):
        self.run(0.2)
        assert not self.gate.clear(self.world.time)
        self.supervisor.arm()

    def run(self, seconds):
        inputs, gate = self.supervisor.inputs, self.gate
        for _ in range(round(seconds / STEP)):
            reading = self.world.step(self.powered * self.torque + self.hand(self.world), STEP)
            now, self.steps = self.world.time, self.steps + 1
            self.fastest = max(self.fastest, abs(self.world.velocity))
            if reading and self.steps % self.every == 0:
                self.sent = position, velocity = self.sensor(reading.angle, reading.velocity)
                message = ["pendulum"], ([position], [velocity], []), round(now * 1e9)
                gate.tracker.update(*message, now)
                if sample := inputs.tracker.update(*message, now):
                    reward = math.cos(sample.joints[0].angle - self.goal)
                    inputs.rewards.add_sample(sample)
                    inputs.rewards.add_reward(reward, sample.joints[0].stamp, now)
            if self.steps % 10 == 0 and self.supervisor.commanding:
                gate.command(self.supervisor.tick(now, gate.cause), now)
                self.supervisor.learn()
            inputs.applied[0].set(*gate.update(now), now)
        return self

    def run_until(self, condition, longest):
        """The seconds that it took, or infinity."""
        start = self.world.time
        while not condition():
            if self.world.time - start > longest:
                return math.inf
            self.run(STEP)
        return self.world.time - start

    def time_to_stop(self, longest=10):
        return self.run_until(lambda: self.stopped, longest)

    def freeze(self):
        self.sensor = lambda *_, last=self.sent: last

    @property
    def torque(self):
        [torque] = self.gate.torques
        return torque

    @property
    def hangs(self):
        return not not_hanging(self.supervisor.inputs.tracker.latest, self.supervisor.settings)

    @property
    def stopped(self):
        return bool(self.supervisor.cause or self.gate.cause) and self.torque == 0

    @property
    def error(self):
        return abs(math.remainder(self.world.angle - self.goal, math.tau))

    @property
    def energy(self):
        plant = self.world.settings
        kinetic = plant.inertia * self.world.velocity**2 / 2
        return kinetic + plant.gravity * (1 + math.cos(self.world.angle))


def counting(counts, every=1):
    """A quiet sensor: whole counts, and the velocity from their differences over 20 ms or more."""
    step, past, span = math.tau / counts, [], max(4 // every, 1)

    def sense(position, _):
        past.append(round(position / step))
        del past[: -span - 1]
        return past[-1] * step, (past[-1] - past[0]) * step / (span * every * STEP)

    return sense
