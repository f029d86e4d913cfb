"""Runs a plan without ROS: the nodes' own supervisor, guard and simulator, in simulated time."""

import time
from collections.abc import Callable, Iterator
from operator import mul
from pathlib import Path

from mosaic_mr_ros.core.agent import Agent
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.experiments.observing import OfflineObserver, with_partner
from mosaic_mr_ros.experiments.plan import Plan, Step
from mosaic_mr_ros.experiments.session import AGENT, Stopped, Trials, first_agent, say, tick_count
from mosaic_mr_ros.experiments.tables import Row
from mosaic_mr_ros.graph.names import GUARD, SIMULATOR, TASK
from mosaic_mr_ros.nodes.support.tick_log import stamped_tick
from mosaic_mr_ros.safety.gate import Gate
from mosaic_mr_ros.safety.modes import Mode
from mosaic_mr_ros.safety.supervisor import Inputs, Supervisor
from mosaic_mr_ros.signals.mechanism import MechanismSample

SAVE_PERIOD = 10.0  # s of real time: a save takes as long as many short trials
_SAVED = "agent-after-trial-{}.npz"


class Offline:
    """Only the agent outlasts a rest, so a run can go on exactly from an agent saved in one."""

    def __init__(self, plan: Plan, interrupt: Callable[[], None]) -> None:
        self._plan, self._interrupt = plan, interrupt
        needs_nodes = {
            "goal_source": plan.controller.goal_source != "reward",
            "goal_topic": getattr(plan.settings.get(TASK), "goal_topic", None),
        }
        if keys := [key for key, given in needs_nodes.items() if given]:
            raise InputError(f"{keys[0]} needs the nodes: pass --sim")
        self._agent = first_agent(plan)

    def warm_up(self) -> None:
        self._agent.warm_up()

    def trials(self, folder: Path, done: int) -> Trials:
        """The trials after `done`. Those since the last save are simulated again, unseen."""
        plan, saved_at = self._plan, time.monotonic()
        if done == len(plan.steps) and (folder / AGENT).exists():
            return
        saved = {
            int(path.stem.rpartition("-")[2]): path for path in folder.glob(_SAVED.format("*"))
        }
        start = max((number for number in saved if number <= done), default=0)
        agent = Agent.load(saved[start]) if start else self._agent
        if start < done:
            say(f"Simulating trials {start + 1} to {done} again, to go on exactly from there.")
        bench, stamp = None, 0
        for step in plan.steps:
            trial = step.trial
            if trial.number > start:
                step = step._replace(from_rest=bench is None)
                bench = bench or _Bench(plan, agent, trial.number, stamp, self._interrupt)
                ticks = bench.run(step)
                if trial.number > done:
                    yield step, ticks
                for _ in ticks:
                    pass
            stamp += _Bench.length(plan, step)
            if bench and trial.rest:
                bench.supervisor.lower()  # which ends the agent's trajectory as a rest does
                bench.supervisor.learn()
                bench = None
                if time.monotonic() - saved_at > SAVE_PERIOD:
                    _save(agent, folder, _SAVED.format(trial.number))
                    saved_at = time.monotonic()
        _save(agent, folder, AGENT)


def _save(agent: Agent, folder: Path, name: str) -> None:
    agent.save(folder / name)
    for old in (*folder.glob(_SAVED.format("*")), *folder.glob(".*.lock")):
        if old.name != name:
            old.unlink()


class _Bench:
    """The nodes from one rest to the next, with calls in place of their messages."""

    def __init__(
        self, plan: Plan, agent: Agent, trial: int, stamp: int, interrupt: Callable[[], None]
    ) -> None:
        self._plan, self._stamp, self._interrupt = plan, stamp, interrupt
        simulator = plan.settings[SIMULATOR]
        self._seed = simulator.seed
        self._driver = simulator.model_copy(update={"seed": self._seed << 32 | trial}).driver()
        self._steps = max(1, round(plan.controller.period * simulator.rate))  # in a tick
        self._gate, self._inputs = Gate(plan.settings[GUARD]), Inputs(plan.controller)
        self._directions = [joint.direction for joint in plan.controller.driven.values()]
        self._inputs.tracker = self._gate.tracker  # both would hear the same states
        self._held: tuple[float, ...] = ()
        self.supervisor = Supervisor(plan.controller, agent, self._inputs)
        self.supervisor.arm()

    @staticmethod
    def length(plan: Plan, step: Step) -> int:
        """Of a trial and its rest, ns."""
        period = plan.controller.period
        return tick_count(step, period) * round(period * 1e9) + round(step.trial.rest * 1e9)

    def run(self, step: Step) -> Iterator[Row]:
        plan, supervisor, gate = self._plan, self.supervisor, self._gate
        supervisor.settings = plan.controller.model_copy(update={"learning": step.trial.learning})
        self._driver.world.impose(plan.imposed(step), self._seed)
        period = round(plan.controller.period * 1e9)
        observer = OfflineObserver(supervisor.agent, plan.controller)
        for _ in range(tick_count(step, plan.controller.period)):
            self._interrupt()
            start = self._stamp
            for i in range(1, self._steps + 1):
                if sample := self._advance(start + period * i // self._steps):
                    observer.update(sample)
            now = self._stamp * 1e-9
            if sample := self._inputs.tracker.latest:
                reward = step.goal.reward(sample.positions, sample.velocities, now)
                self._inputs.rewards.add_sample(sample)
                self._inputs.rewards.add_reward(reward, sample.joints[0].stamp, now)
            supervisor.tick(now, gate.cause and f"guard: {gate.cause}")
            self._pass_torques(now)
            supervisor.learn()
            if tick := stamped_tick(supervisor):
                yield with_partner(tick, plan.controller, observer.torques)
            if supervisor.mode is Mode.TRIPPED:
                raise Stopped(supervisor.cause)

    def _advance(self, stamp: int) -> MechanismSample | None:
        self._driver.advance((stamp - self._stamp) * 1e-9)
        self._stamp, now = stamp, stamp * 1e-9
        columns, tracker = self._driver.read(), self._inputs.tracker
        sample = tracker.update(self._driver.names, columns, stamp, now) if columns else None
        self._pass_torques(now)
        return sample

    def _pass_torques(self, now: float) -> None:
        self._gate.command(list(map(mul, self._directions, self.supervisor.torques)), now)
        if (torques := self._gate.update(now)) != self._held:
            self._driver.hold(torques)
            self._held, passed = torques, map(mul, self._directions, torques)
            for signal, torque in zip(self._inputs.applied, passed, strict=True):
                signal.set(torque, now)
