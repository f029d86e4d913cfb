"""The gate and the supervisor on a simulated mechanism with several joints, in simulated time."""

import math
from collections import deque
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
from other_mechanisms import Mechanism

from mosaic_mr_ros import Agent
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.settings import GuardSettings, SupervisorSettings
from mosaic_mr_ros.safety.supervisor import Inputs, Supervisor
from mosaic_mr_ros.world.chain_world import ChainWorld
from mosaic_mr_ros.world.presets import preset

STEP = 0.005  # s
NOISY = {
    "plugins": ["encoder", "velocity_noise", "delay"],
    "encoder": {"step": 0.001},
    "velocity_noise": {"sd": 0.03},
    "delay": {"state": 0.01},
}


def changed(plant, **links):
    plant = preset(plant)
    return replace(plant, links=tuple(k.changed(**links.get(k.name, {})) for k in plant.links))


def parameters(plant, **more):
    """A plant's limits as the nodes take them. `more` adds to those of a joint."""
    mechanism = {
        name: {k: v for k, v in joint.items() if v is not None} | more.get(name, {})
        for name, joint in plant.joints.items()
    }
    return {"joints": plant.names, "mechanism": mechanism}


class Sensed:
    """One of `other_mechanisms` in a world's place, with the flaws of NOISY."""

    def __init__(self, mechanism):
        self.mechanism, self.names, self.joints = mechanism, [*mechanism.joints], mechanism.joints
        self._random, self._late = np.random.default_rng(0), deque(maxlen=3)

    def __getattr__(self, name):
        return getattr(self.mechanism, name)

    def step(self, torques, dt):
        self.advance(torques.item(), dt)
        velocities = self._random.normal(self.velocities, NOISY["velocity_noise"]["sd"])
        self._late.append(
            SimpleNamespace(positions=np.round(self.positions, 3), velocities=velocities)
        )
        return self._late[0]


class Rig:
    """The driver sends the joints backwards and among others, every `every` steps.

    `spoil` has a function for some joints, from the true (position, velocity) to what is sent, or
    to None. The motors give `powered` times the torque.
    """

    def __init__(self, plant, joints=None, every=1, guard=None, step=STEP, **world):
        self.step = step
        if isinstance(plant, Mechanism):
            self.world = self.plant = Sensed(plant)
        else:
            self.world = ChainWorld(plant, **{"rate": 1 / step, **world})
            self.plant = self.world.plant
        self.limits = parameters(self.plant, **joints or {})
        self.gate = Gate(GuardSettings(**self.limits, **guard or {}))
        self.every, self.steps, self.spoil, self.sent = every, 0, {}, {}
        self.powered = np.ones(len(self.gate.zero))
        self.command = None  # a function of the rig, asked every 20 ms
        self.farthest = np.zeros(len(self.plant.names))

    def arm(self):
        assert self.run(0.2).gate.clear(self.world.time) == ""
        return self

    def run(self, seconds):
        for _ in range(round(seconds / self.step)):
            reading = self.world.step(self.powered * self.gate.torques, self.step)
            now, self.steps = self.world.time, self.steps + 1
            self.farthest = np.maximum(self.farthest, np.abs(self.world.positions))
            if self.steps % self.every == 0:
                self.hear(self._message(reading), now)
            self.control(now)
            self.gate.update(now)
        return self

    def hear(self, message, now):
        self.gate.tracker.update(*message, now)

    def control(self, now):
        if self.command and self.steps % round(0.02 / self.step) == 0:
            self.gate.command(self.command(self), now)

    def run_until(self, condition, longest):
        """The seconds that it took, or infinity."""
        start = self.world.time
        while not condition():
            if self.world.time - start > longest:
                return math.inf
            self.run(self.step)
        return self.world.time - start

    def freeze(self, joint):
        self.spoil[joint] = lambda *_, last=self.sent[joint]: last

    def _message(self, reading):
        states = zip(reading.positions.tolist(), reading.velocities.tolist(), strict=True)
        for name, state in zip(self.plant.names, states, strict=True):
            self.sent[name] = self.spoil[name](*state) if name in self.spoil else state
        rows = [("gripper", math.nan, 99.0)]
        rows += [(name, *state) for name, state in reversed(self.sent.items()) if state]
        names, positions, velocities = zip(*rows, strict=True)
        return names, (positions, velocities, []), round(self.world.time * 1e9)


class Supervised(Rig):
    """With the supervisor and a real agent, rewarded for holding every swinging link up."""

    def __init__(self, plant, agent=None, settings=(), **options):
        super().__init__(plant, **options)
        self.reward = self.height
        settings = SupervisorSettings(**self.limits, **{"period": 0.02, **dict(settings)})
        agent = agent or Agent(**settings.for_agent())
        self.supervisor = Supervisor(settings, agent, Inputs(settings))
        self.arm().supervisor.arm()

    def hear(self, message, now):
        super().hear(message, now)
        inputs = self.supervisor.inputs
        if sample := inputs.tracker.update(*message, now):
            inputs.rewards.add_sample(sample)
            inputs.rewards.add_reward(self.reward(sample.positions), message[-1], now)

    def control(self, now):
        supervisor, gate = self.supervisor, self.gate
        if (
            supervisor.commanding
            and self.steps % round(supervisor.settings.period / self.step) == 0
        ):
            gate.command(supervisor.tick(now, gate.cause), now)
            supervisor.learn()
        for signal, torque in zip(supervisor.inputs.applied, gate.update(now), strict=True):
            signal.set(torque, now)

    def height(self, positions):
        """From -1, hanging, to 1."""
        first, second = positions
        if self.plant.names[1] == "pole":
            return -math.cos(second)
        return -(math.cos(first) + math.cos(first + second)) / 2

    @property
    def stopped(self):
        return bool(self.supervisor.cause or self.gate.cause) and not any(self.gate.torques)
