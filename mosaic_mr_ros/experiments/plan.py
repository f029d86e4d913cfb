"""A protocol that has been checked against the nodes that are to run it."""

import hashlib
import json
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from mosaic_mr_ros.apps.configuration import settings_of
from mosaic_mr_ros.apps.stack import Stack
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.schema import Schema
from mosaic_mr_ros.experiments.entry import Entry
from mosaic_mr_ros.experiments.goals import ChainGoals, Goal, RodGoals
from mosaic_mr_ros.experiments.protocol import Protocol, Trial
from mosaic_mr_ros.graph.names import CONTROLLER, SIMULATOR, TASK
from mosaic_mr_ros.world.imposed import Imposed
from mosaic_mr_ros.world.plugin import find_plugin, installed_plugins

_NO_GOAL = Goal(None, {}, lambda *_: 0.0)


class Condition(NamedTuple):
    """A load or a partner. A simulator applies `plugins`, and an experimenter reads `label`."""

    label: str
    plugins: dict[str, dict[str, Any]]


class Step(NamedTuple):
    trial: Trial
    goal: Goal
    load: Condition
    partner: Condition
    from_rest: bool = False  # whoever runs it knows: a resume or an experimenter adds a rest


class Plan:
    """`nodes` has each node's parameters. Without a simulator among them, they are a rig's."""

    def __init__(self, protocol: Protocol, nodes: Stack) -> None:
        self.protocol, self.nodes = protocol, nodes
        self.settings = {node: settings_of(node, values) for node, values in nodes.items()}
        self.controller, self.simulated = self.settings[CONTROLLER], SIMULATOR in nodes
        self._world = self.settings[SIMULATOR].driver().world if self.simulated else None
        self._goals: ChainGoals | RodGoals | None = None
        if task := self.settings.get(TASK):
            several = self.controller.joints
            self._goals = ChainGoals(task) if several else RodGoals(task, self.controller.travel)
        self._installed = installed_plugins()
        self._read: dict[str, Goal] = {}
        goal, load, partner = cache(self._goal), cache(self._load), cache(self._partner)
        self.steps = [
            Step(
                trial, goal(trial.goal), load(trial.load), partner(trial.partner, trial.goal, goal)
            )
            for trial in protocol.trials
        ]
        self._named: set[str] = set()
        for step in self.steps:
            if both := step.load.plugins.keys() & step.partner.plugins.keys():
                raise step.trial.source.error(f"{both.pop()} is both the load and the partner")
            self._named.update(step.load.plugins, step.partner.plugins)
        self._refuse_changing_loads()
        stated = "learning" in protocol.keys or not all(each.learning for each in protocol.trials)
        if not (self.controller.learning or stated):
            raise protocol.root.error(
                "the controller is frozen, but trials learn by default: say `learning: true` or "
                "`learning: false` at the top"
            )

    def imposed(self, step: Step, resting: bool = False) -> Imposed:
        """What the protocol names anywhere acts only where it says. A partner lets go in a rest."""
        plugins = step.load.plugins | ({} if resting else step.partner.plugins)
        return Imposed(
            trial=step.trial.number, plugins={**dict.fromkeys(sorted(self._named)), **plugins}
        )

    def digest(self) -> str:
        """Of all that decides what is run and written. A comment or a line's end is not of it."""
        digest = hashlib.sha256(str(self.protocol.seed).encode())
        for trial, goal, load, partner, _ in self.steps:
            plain = [value for value in trial if not isinstance(value, Entry | None)]
            digest.update(json.dumps([plain, goal.parameters, load, partner]).encode())
        return digest.hexdigest()

    def _goal(self, entry: Entry | None) -> Goal:
        if entry is None:
            return self._goals.own() if self._goals else _NO_GOAL
        if not self._goals:
            raise entry.error(f"a goal needs {TASK}, which is not among the nodes")
        if (text := json.dumps(entry.text())) not in self._read:
            self._read[text] = self._goals.read(entry)
        return self._read[text]

    def _load(self, entry: Entry | None) -> Condition:
        if entry is None or entry.says_no or isinstance(entry.value, str):
            return self._labelled(entry, "{wind: 5}")
        plugins = {}
        for name, given in entry.members(self._installed).items():
            schema = find_plugin(name).Settings
            if not isinstance(given.value, dict):  # `wind: 5` is short for its size
                size = next(iter(schema.model_fields), "")
                if size in ("", "at", "goal"):
                    raise given.error(f"{name} takes the keys {', '.join(schema.model_fields)}")
                given = replace(given, value={size: given})
            plugins[name] = self._plugin(name, given)
        return Condition(_label(entry.text()), plugins)

    def _partner(self, entry: Entry | None, aim: Entry | None, goal_of: Any) -> Condition:
        if entry is None or entry.says_no or (isinstance(entry.value, str) and not entry.says_yes):
            return self._labelled(entry, "true, {goal: 0.5} or {push: {torque: 2}}")
        given = {} if entry.says_yes else entry.members()
        if given.keys() & self._installed:
            given = entry.members(self._installed)
        else:
            given = {"partner": replace(entry, value=given)}
        plugins = {}
        for name, settings in given.items():
            shared = self._shared_goal(settings, goal_of(aim)) if name == "partner" else {}
            plugins[name] = self._plugin(name, settings, shared)
        return Condition("partner" if entry.says_yes else _label(entry.text()), plugins)

    def _shared_goal(self, entry: Entry, goal: Goal) -> dict[str, Any]:
        """A partner that has no goal of its own shares the trial's."""
        given = entry.members()
        if "goal" in given or not self.simulated:
            return {}
        if not self.controller.joints:
            return goal.parameters
        key = f"goals.{given['joint'].text()}" if "joint" in given else ""
        if key not in goal.parameters or goal.parameters["tip_goal"]:
            raise entry.error(
                f"give this partner a `joint` ({', '.join(self.controller.joints)}), and a `goal` "
                "unless the trial has one for that joint"
            )
        return {"goal": goal.parameters[key]}

    def _labelled(self, entry: Entry | None, example: str) -> Condition:
        if entry is None or entry.says_no:
            return Condition("", {})
        if self.simulated:
            raise entry.error(
                f"{entry.value!r:.60} is a label for an experimenter at a rig, which a simulation "
                f"cannot apply: write, for example, {example}"
            )
        return Condition(entry.text(), {})

    def _plugin(self, name: str, entry: Entry, defaults: Any = None) -> dict[str, Any]:
        values = entry.parse(find_plugin(name).Settings, defaults)
        plain = values.model_dump(mode="json", exclude_unset=True)
        if _cycles(values) and "every" not in plain:
            raise entry.error(
                f"a list changes {name} within a trial, and needs `every`. For another value in "
                "each trial, list the trials"
            )
        if self._world:
            with entry.blamed():
                self._world.impose(Imposed(plugins={name: plain}), 0)
        return plain

    def _refuse_changing_loads(self) -> None:
        """The tables would not show a load that the simulator changes by its own clock."""
        simulator = self.settings.get(SIMULATOR)
        for name in simulator.plugins if simulator else ():
            if _cycles(getattr(simulator, name)) and name not in self._named:
                raise InputError(
                    f"the simulator's own {name} changes by the clock, beside the protocol's "
                    "loads: give it one value"
                )


def _cycles(settings: Schema) -> bool:
    lists = (value for _, value in settings if isinstance(value, tuple))
    return hasattr(settings, "every") and any(len(set(each)) > 1 for each in lists)


def _label(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_label(each)}".strip() for key, each in value.items())
    return f"[{', '.join(map(_label, value))}]" if isinstance(value, list) else value
