"""The arrays of format 2, which docs/checkpoints.md describes, and their places in a `State`.

The documented names never change. The rest of the state goes into the resume section.
"""

import numpy as np

from mosaic_mr_ros.core.banks.selection import NONE, ControlBank
from mosaic_mr_ros.core.control.lattice import axes
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.models import harmonic, local, spline
from mosaic_mr_ros.core.models.regression import Basis
from mosaic_mr_ros.core.state import Array, State, named_arrays

RESUME = "resume."
_WORK = ("resume.planner.transitions", "resume.planner.outcomes", "resume.planner.backups")


def _each_bank(part: str, *fields: str) -> dict[str, str]:
    return {
        f"{b}.{field}": f"{b}.{part}.{field}" for b in ("reward", "forward") for field in fields
    }


def _control(part: str, *fields: str) -> dict[str, str]:
    return {f"control.{field}": f"{part}.{field}" for field in fields}


_SHAPE = ("visits", "form", "scale", "mobility", "pace", "missed", "allowed")
_SIMPLIFIED = ("unsupported", "spread", "precision", "simplified")
_COMMON = {
    **_each_bank("modules", "active", "covariance", "samples"),
    "reward.mean": "reward.modules.weights",
    "forward.mean": "forward.modules.weights",
    "reward.responsibility": "reward.modules.responsibility",
    "reward.evidence": "reward.modules.evidence",
    "reward.seen": "intake.has_goal",
    "control.active": "control.modules.active",
    "control.usage": "control.usage",
    "control.values": "planner.values",
    "control.span": "planner.lattice.span",
}
_PUBLISHED = {
    **_COMMON,
    **_each_bank("modules", "centre"),
    "governor.mean": "governor.weights",
    "governor.covariance": "governor.covariance",
}
LEARNT = {
    "default": {
        **_COMMON,
        **_each_bank("modules", "on_trial", "recalls"),
        **{f"reward.{f}": f"reward.modules.{f}" for f in _SHAPE},
        **{f"forward.{f}": f"forward.modules.{f}" for f in _SIMPLIFIED},
        **_each_bank("learner", "noise", "misfit_gain", "jitter"),
        **_control("control.modules", "reward", "forward", "residual"),
        "control.assigned": "control.assigned",
        "control.policy": "planner.policy",
        "control.step": "planner.progress.step",
    },
    "paper": {
        **_PUBLISHED,
        **_each_bank("modules", "variance"),
        **_each_bank("learner", "gathered", "passes"),
        **{
            f"{bank}.examples.{field}": f"{bank}.examples.{field}"
            for bank in ("reward", "forward")
            for field in ("angle", "velocity", "torque", "target", "first")
        },
        **_control("planner.progress", "reward_size", "lowest", "highest"),
        "control.experience": "planner.experience",
    },
    "cmrl": {
        **_PUBLISHED,
        "reward.links": "reward.learner.links",
        "control.updates": "planner.progress.updates",
    },
}


def bases_of(family: str) -> dict[str, Basis]:
    if family == "default":
        return {"reward": spline.BASIS, "forward": harmonic.BASIS}
    governor = local.GOVERNOR_BASIS
    return {"reward": local.REWARD_BASIS, "forward": local.FORWARD_BASIS, "governor": governor}


def _views(state: State, family: str, torque: Array) -> dict[str, Array]:
    """Writable views of a state under the names of the file. The limits are in the header."""
    parts = dict(named_arrays(state._replace(limits=None, history=None)), torque=torque)
    views = {name: parts.pop(path) for name, path in LEARNT[family].items()}
    for bank, (_, terms) in bases_of(family).items():
        views[f"{bank}.mean"] = views[f"{bank}.mean"][..., : len(terms)]
        views[f"{bank}.covariance"] = views[f"{bank}.covariance"][..., : len(terms), : len(terms)]
    return views | {RESUME + path: view for path, view in parts.items()}


def capture(state: State, family: str, torque: float) -> dict[str, Array]:
    """Copies of all that a checkpoint holds. `torque` is the last one that the agent gave."""
    views, planner = _views(state, family, np.array(torque)), state.planner
    # These are for other programs that read the file.
    views["control.angles"], views["control.speeds"] = axes(planner.lattice)
    if family == "default":
        weights, job = state.forward.modules["expected"], planner.progress.job
        views["forward.delay"] = np.array([harmonic.delay(state.limits, each) for each in weights])
        if job == NONE or planner.plans[job].settled:  # no plan is half made
            views = {name: view for name, view in views.items() if not name.startswith(_WORK)}
    return {name: view.copy() for name, view in views.items()}


def restore(state: State, family: str, arrays: dict[str, Array], resume: bool) -> float:
    """Fill a new state, with the resume section or without. Returns the last torque."""
    torque = np.zeros(())
    views = _views(state, family, torque)
    fill(views, arrays, resume)
    check_finite(views)
    check_slots(state.control)
    return float(torque)


def fill(views: dict[str, Array], arrays: dict[str, Array], resume: bool) -> None:
    for name, view in views.items():
        array = arrays.get(name)
        if name.startswith(RESUME) and (array is None or not resume):
            continue
        if array is None or array.shape != view.shape or array.dtype != view.dtype:
            raise InputError(f"{name} is missing or has the wrong shape")
        view[...] = array


def check_finite(views: dict[str, Array]) -> None:
    for name, view in views.items():
        if not np.isfinite(view).all():
            raise InputError(f"{name} is not finite")


def check_slots(control: ControlBank) -> None:
    """Kernels check no index."""
    modules, usage, assigned = control
    for slots, cap in zip(
        (modules["reward"], modules["forward"], assigned), usage.shape, strict=True
    ):
        if not NONE <= slots.min() <= slots.max() < cap:
            raise InputError("an RL module refers to a slot that does not exist")
