"""A user's model as a plant. MuJoCo moves it, with its own end stops, friction and contacts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import mujoco
import numpy as np

from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array
from mosaic_mr_ros.world.chain import Load
from mosaic_mr_ros.world.model_file import motors_of
from mosaic_mr_ros.world.plant import Link, Plant

_PERIOD = 0.02  # s: 50 Hz, which all but a long and slow pole need
_TIP = "tip"
_CLEARANCE = 0.1  # of the travel, between a start and each end: more than the guard keeps
_POSES = 721  # tried for each joint: half a degree apart
_SWEEPS = 3  # over the joints; the first does nearly all, since a link hangs from the one before
_FLAT = 1e-4  # of the potential's range: less is the rounding of a file's angles
# A `Link` must have a mass, but only MuJoCo's acts: two joints may share a body.
_NO_BODY: dict[str, Any] = {"mass": 1.0, "inertia": (1.0, 1.0, 1.0, 0.0, 0.0, 0.0)}


class Engine:
    """The model, with a massless body at the far end of each link to carry its load."""

    def __init__(self, spec: Any, model: Any, ends: Array) -> None:
        data, added = _posed(model, model.qpos0), []
        bodies = list(spec.bodies)
        for body, end in zip(model.jnt_bodyid, ends, strict=True):
            place = data.xmat[body].reshape(3, 3).T @ (end - data.xpos[body])
            added.append(bodies[body].add_body(pos=place))
            added[-1].ipos, added[-1].explicitinertial = (0, 0, 0), True
        self._model = spec.compile()
        self._data, self._ends = mujoco.MjData(self._model), [body.id for body in added]
        self._friction, self._longest = model.dof_frictionloss.copy(), model.opt.timestep

    def step(self, load: Load, acting: Array, state: Array, dt: float) -> Array:
        model, data, ends = self._model, self._data, self._ends
        masses = np.zeros(len(ends))
        masses[load.payload_link] = load.payload
        if (masses != model.body_mass[ends]).any():
            model.body_mass[ends] = masses
            mujoco.mj_setConst(model, data)
        data.qpos, data.qvel = state
        data.qfrc_applied, model.dof_frictionloss = acting[0], self._friction + acting[1]
        steps = max(1, math.ceil(dt / self._longest - 1e-9))
        model.opt.timestep = dt / steps
        for _ in range(steps):
            data.xfrc_applied = 0
            data.xfrc_applied[ends[load.force_link], :3] = load.force
            if load.curl:
                data.xfrc_applied[ends[-1], :3] += load.curl * self._across()
            mujoco.mj_step(model, data)
        return np.array([data.qpos, data.qvel])

    def _across(self) -> Array:
        """The tip's velocity, turned a right angle about the last joint's axis."""
        model, data, jacobian = self._model, self._data, np.empty((3, self._model.nv))
        mujoco.mj_fwdPosition(model, data)
        mujoco.mj_jacBody(model, data, jacobian, None, self._ends[-1])
        return np.cross(data.xaxis[-1], jacobian @ data.qvel)


@dataclass(frozen=True)
class MujocoPlant(Plant):
    """Its links give the kinematics and the limits only."""

    engine: Engine = field(kw_only=True)
    upright: Array = field(kw_only=True)  # the start, with what turns without end raised

    def step(self, load: Load, acting: Array, state: Array, dt: float) -> Array:
        return self.engine.step(load, acting, state, dt)


def plant_of(spec: Any, model: Any, limits: Mapping[str, Mapping[str, Any]]) -> MujocoPlant:
    """`limits` has each joint's kind, torque_limit, max_speed and travel, from the base on."""
    names = [model.joint(index).name for index in range(model.njnt)]
    if names != list(limits):
        raise InputError(f"a simulation needs all the joints that move: {', '.join(names)}")
    # In the file's own pose, every link's frame is taken as parallel to the base's.
    data = _posed(model, model.qpos0)
    points = np.array([np.zeros(3), *data.xanchor, _tip(model, data)])
    offsets = np.diff(points, axis=0).tolist()
    travels = [joint["travel"] for joint in limits.values()]
    start, upright = _lowest_and_highest(model, travels)
    motors, links = motors_of(model), []
    for index, (name, zero) in enumerate(zip(names, model.qpos0.tolist(), strict=True)):
        link = {**_NO_BODY, **limits[name], "name": name, "zero": zero}
        link |= {"origin": offsets[index], "axis": data.xaxis[index].tolist()}
        link["start"] = start[index] - zero
        link["travel"] = travels[index] and [end - zero for end in travels[index]]
        if (motor := motors.get(name)) is not None:
            link["gain"] = model.actuator_gear[motor, 0] * model.actuator_gainprm[motor, 0]
        links.append(Link.parse(link, name))
    engine = Engine(spec, model, points[2:])
    return MujocoPlant(tuple(links), tuple(offsets[-1]), _PERIOD, engine=engine, upright=upright)


def _posed(model: Any, positions: Array, data: Any = None) -> Any:
    data = data or mujoco.MjData(model)
    data.qpos = positions
    mujoco.mj_kinematics(model, data)
    return data


def _tip(model: Any, data: Any) -> Array:
    """The site or link named `tip`; without one, the end of a uniform rod."""
    carried = model.body_weldid == model.jnt_bodyid[-1]
    for kind, bodies, places in (
        (mujoco.mjtObj.mjOBJ_SITE, model.site_bodyid, data.site_xpos),
        (mujoco.mjtObj.mjOBJ_BODY, range(model.nbody), data.xpos),
    ):
        if (found := mujoco.mj_name2id(model, kind, _TIP)) >= 0:
            if not carried[bodies[found]]:
                raise InputError(f"`{_TIP}` must be fixed to the last link")
            return np.array(places[found])
    centre = np.average(data.xipos[carried], axis=0, weights=model.body_mass[carried])
    return np.array(2 * centre - data.xanchor[-1])


def _lowest_and_highest(model: Any, travels: list[Any]) -> tuple[Array, Array]:
    """The pose of least potential energy, and from there the most that continuous joints add."""
    data, grids, pose = mujoco.MjData(model), [], model.qpos0.copy()
    for index, travel in enumerate(travels):
        lower, upper = travel or (pose[index] - math.pi, pose[index] + math.pi)
        clearance = _CLEARANCE * (upper - lower) if travel else 0.0
        # Downwards, so that a tie goes to π rather than to −π.
        grids.append(np.linspace(upper - clearance, lower + clearance, _POSES))
        if not lower + clearance <= pose[index] <= upper - clearance:
            pose[index] = (lower + upper) / 2  # as on a track that is measured from one end

    def energy(pose: Array, joint: int, position: float) -> float:
        _posed(model, np.where(np.arange(len(pose)) == joint, position, pose), data)
        mujoco.mj_energyPos(model, data)
        return float(data.energy[0])

    def descend(pose: Array, joints: list[int], sign: int) -> Array:
        pose = pose.copy()
        for joint in joints * _SWEEPS:
            energies = [sign * energy(pose, joint, position) for position in grids[joint]]
            best = int(np.argmax(np.less_equal(energies, min(energies) + flat * _FLAT)))
            if energies[best] < sign * energy(pose, joint, pose[joint]) - flat:
                pose[joint] = grids[joint][best]
        return pose

    # The energy of lifting all that moves by the model's own size.
    weight = np.linalg.norm(model.opt.gravity) * model.body_subtreemass[model.jnt_bodyid[0]]
    flat = _FLAT * float(weight * model.stat.meansize)
    start = descend(pose, list(range(len(pose))), 1)
    return start, descend(start, [i for i, travel in enumerate(travels) if not travel], -1)
