"""Which nodes run, and with what parameters: the same for the launch files and for the demo."""

import os
from pathlib import Path
from urllib.parse import quote

import yaml

from mosaic_mr_ros.apps.configuration import Configuration, settings_of, shipped
from mosaic_mr_ros.apps.modelled import model_defaults
from mosaic_mr_ros.apps.overrides import Values
from mosaic_mr_ros.graph.names import CAN_BRIDGE, CONTROLLER, GUARD, OBSERVER, SIMULATOR, TASK
from mosaic_mr_ros.safety.interlock import describe_limits
from mosaic_mr_ros.safety.settings import GuardSettings
from mosaic_mr_ros.signals.joint import JointSettings
from mosaic_mr_ros.signals.limits import LIMITS, Limits
from mosaic_mr_ros.social.settings import Demonstrator

Stack = dict[str, Values]  # parameters by executable

_PAPER_TORQUE_LIMIT = 15.0  # Nm, as in world/task.py, which would load numba
_TIMEOUTS = ("state_timeout", "command_timeout")
# What all nodes must agree on, or commands and rewards would go to the wrong joint or pose.
_FRAME = ("kind", "zero_position", "direction")


def simulation(configuration: Configuration, folder: Path) -> Stack:
    """Nodes that start by themselves. What they need to have learnt solo goes into `folder`."""
    simulator = configuration.parameters(SIMULATOR)
    modelled = model_defaults(simulator) if "model" in simulator else {}
    limits = {"autostart": True, **modelled.get(GUARD, {})}
    if not modelled:
        limits |= _simulated_limits(configuration)
    # The guard keeps real time, in which a slowed simulation's ticks are further apart.
    slowness = 1 / min(simulator.get("real_time_factor", 1.0), 1.0)
    timeouts = {key: GuardSettings.model_fields[key].default * slowness for key in _TIMEOUTS}
    stack = {
        SIMULATOR: simulator,
        TASK: configuration.parameters(TASK, **modelled.get(TASK, {})),
        GUARD: configuration.parameters(GUARD, **limits, **timeouts),
        CONTROLLER: configuration.parameters(
            CONTROLLER, partnered=False, **limits, **modelled.get(CONTROLLER, {})
        ),
    }
    controller = stack[CONTROLLER]
    if controller.get("checkpoint") and not controller["autostart"]:
        raise configuration.error(
            "without autostart, this simulation's checkpoint would pass for a rig's: unset one"
        )
    needs_solo = controller.get("partnered") or not _rewarded(controller)
    if needs_solo:
        controller["checkpoint"] = controller.get("checkpoint") or str(folder / "solo.npz")
    if controller.get("partnered") or (modelled and controller.get("checkpoint")):
        stack[OBSERVER] = _observer(configuration, stack)
    _check_joints(configuration, stack)
    _check_goals(stack)
    if simulator.get("clock"):
        for node in stack.keys() - {SIMULATOR}:
            stack[node]["use_sim_time"] = True
    if needs_solo and not Path(controller["checkpoint"]).expanduser().exists():
        _learn_solo(stack)
    if not _rewarded(controller):
        del stack[TASK]
    return stack


def imitation(configuration: Configuration, topic: str, folder: Path) -> tuple[Stack, Stack]:
    """The imitator's nodes, and a simulated demonstrator's unless another topic is named."""
    given = configuration.parameters(CONTROLLER, torque_limit=1.0)
    if given.get("goal_source") != "demonstrator":
        raise configuration.error(f"{CONTROLLER} needs `goal_source: demonstrator` to imitate")
    watched = {**given.get("demonstrator", {}), **({"topic": topic} if topic else {})}
    simulated = Demonstrator.parse(watched, "demonstrator:=").topic == Demonstrator().topic
    imitator = simulation(configuration, folder)
    if watched:
        imitator[CONTROLLER]["demonstrator"] = watched
    if not simulated:
        return imitator, {}
    return imitator, simulation(Configuration(shipped("demonstrator.yaml")), folder)


def driver_side(configuration: Configuration) -> Stack:
    """What belongs on the motor's computer: the guard, and the CAN bridge if it has a section."""
    stack = {GUARD: _disarmed(configuration, GUARD)}
    if configuration.has_section(CAN_BRIDGE):
        stack[CAN_BRIDGE] = configuration.parameters(CAN_BRIDGE)
    return stack


def rig(configuration: Configuration, task: bool = True) -> Stack:
    """Nodes for real motors, which wait to be armed and keep what they learn."""
    stack = driver_side(configuration)
    guarded = _limits_of(stack[GUARD])
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    kept = state / "mosaic_mr_ros" / f"{quote('-'.join(guarded.chain), safe='')}.npz"
    stack[CONTROLLER] = controller = _disarmed(
        configuration, CONTROLLER, autoconfigure=True, partnered=False, checkpoint=str(kept)
    )
    if task and _rewarded(controller):
        stack[TASK] = configuration.parameters(TASK, **_joints_of(stack[GUARD]))
        if urdf := configuration.given(TASK).get("urdf"):
            stack[TASK]["urdf"] = urdf  # which says where the tip is
    stack[OBSERVER] = _observer(configuration, stack)
    _check_joints(configuration, stack)
    _check_goals(stack)
    ours, guards = describe_limits(_limits_of(controller)), describe_limits(guarded)
    for key, value in ours.items():
        _check_agreement(configuration, key, CONTROLLER, value, guards.get(key))
    return stack


def joint_of(parameters: Values) -> JointSettings:
    keys = parameters.keys() & JointSettings.model_fields.keys()
    return JointSettings.parse({key: parameters[key] for key in keys})


def _joints_of(parameters: Values) -> Values:
    return {key: parameters[key] for key in ("joints", "mechanism") if key in parameters}


def _observer(configuration: Configuration, stack: Stack) -> Values:
    checkpoint = stack[CONTROLLER]["checkpoint"]
    return configuration.parameters(OBSERVER, checkpoint=checkpoint, **_joints_of(stack[GUARD]))


def _limits_of(parameters: Values) -> Limits:
    keys = parameters.keys() & Limits.model_fields.keys()
    return Limits.parse({key: parameters[key] for key in keys})


def write_parameters(parameters: Values, path: Path) -> Path:
    # Quoted, because ROS would read a joint named 1e3 as a number.
    content = {"/**": {"ros__parameters": parameters}}
    path.write_text(yaml.dump(content, Dumper=_Dumper, allow_unicode=True), encoding="utf-8")
    return path


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style='"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _rewarded(controller: Values) -> bool:
    return controller.get("goal_source", "reward") in ("reward", "cooperation")


def _simulated_limits(configuration: Configuration) -> Values:
    """What the file tells either node, else what the checkpoint holds, else the paper's."""
    given = {**configuration.given(GUARD), **configuration.given(CONTROLLER)}
    saved = {}
    if "checkpoint" in given:
        from mosaic_mr_ros.nodes.support.checkpoint_writer import saved_settings  # loads numba

        saved = saved_settings(given["checkpoint"])
    if "joints" in given or "urdf" in given:
        raise configuration.error("to simulate several joints, pass mechanism:=, or set `model`")
    known = {"torque_limit": _PAPER_TORQUE_LIMIT, **saved, **given}
    return {key: known[key] for key in LIMITS if known.get(key) is not None}


def _disarmed(configuration: Configuration, node: str, **defaults: object) -> Values:
    given = configuration.given(node)
    if "joints" in given or "urdf" in given:
        joints = configuration.parameters(node, **defaults)["mechanism"]
        needed = [(name, key) for name in joints for key in ("max_speed", "travel")]
        missing = [f"mechanism.{name}.{key}" for name, key in needed if key not in joints[name]]
    else:
        missing = [key for key in LIMITS if key not in given]
    if missing:
        raise configuration.error(
            f"a rig has no default for {', '.join(missing)}. Fill them in under /**, in your own "
            "copy of config/rig.yaml, and pass it as config:=FILE"
        )
    parameters = configuration.parameters(node, **defaults)
    if parameters.get("autostart"):
        raise configuration.error("autostart is for simulation: a rig waits to be armed")
    return parameters


def _check_joints(configuration: Configuration, stack: Stack) -> None:
    """Every node must read the joints as the guard does."""
    guards = _frames(stack[GUARD])
    # One rod's simulator may stand for a driver whose zero has yet to be found.
    for node in sorted(
        stack.keys() - {CAN_BRIDGE} - (set() if "joints" in guards else {SIMULATOR})
    ):
        its = _frames(stack[node])
        for key, value in guards.items():
            _check_agreement(configuration, key, node, its.get(key), value)


def _frames(parameters: Values) -> Values:
    if "joints" not in parameters:
        return dict(joint_of(parameters))
    limits = Limits.parse(_joints_of(parameters))
    return {"joints": limits.joints, "which joints are driven": list(limits.driven)} | {
        f"mechanism.{name}.{key}": getattr(joint, key)
        for name, joint in limits.chain.items()
        for key in _FRAME
    }


def _check_goals(stack: Stack) -> None:
    """Refuse what would otherwise fail only once the nodes run."""
    if "joints" in stack.get(TASK, {}):
        from mosaic_mr_ros.signals.goals import Goals  # loads numba

        settings = settings_of(TASK, stack[TASK])
        Goals(settings, settings.usual_task() if settings.model else None)


def _check_agreement(
    configuration: Configuration, key: str, node: str, its: object, guards: object
) -> None:
    if its != guards:
        raise configuration.error(f"{node} and {GUARD} differ in {key}: set it once, under /**")


def _learn_solo(stack: Stack) -> None:
    """Learn the simulated plant in each of its winds, with nobody else on the rod."""
    # Imported here, so that a guard's computer does not wait for numba.
    from mosaic_mr_ros.studies.train import TrainSettings, train
    from mosaic_mr_ros.world.pendulum import Pendulum

    plant = settings_of(SIMULATOR, stack[SIMULATOR]).model_dump()
    controller = settings_of(CONTROLLER, stack[CONTROLLER])
    settings: Values = {
        "agent": {**controller.for_agent(), "partnered": False},
        "pendulum": Pendulum(*(plant[name] for name in Pendulum._fields)),
        "winds": sorted(set(plant["wind"]["force"])) if "wind" in plant else [0.0],
    }
    if len(goals := stack[TASK].get("goal", ())) > 1:
        settings["goals"] = sorted(set(goals))
    print("Learning the solo models. The first run compiles, for up to a minute.", flush=True)
    path = Path(controller.checkpoint).expanduser()
    path.parent.mkdir(parents=True, exist_ok=True)
    train(TrainSettings.parse(settings)).save(path)
