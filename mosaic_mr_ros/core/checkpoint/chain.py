"""The arrays of a chain's checkpoint, which docs/checkpoints.md describes."""

import numpy as np

from mosaic_mr_ros.core.chain.dynamics import DRIVE, DRIVE_TERMS
from mosaic_mr_ros.core.chain.fitting import EXAMPLES
from mosaic_mr_ros.core.chain.state import State
from mosaic_mr_ros.core.checkpoint.fields import RESUME, check_finite, check_slots, fill
from mosaic_mr_ros.core.checkpoint.transfer import kept_slots
from mosaic_mr_ros.core.errors import InputError
from mosaic_mr_ros.core.state import Array, named_arrays

BANKS = ("reward", "forward")
_MODULE = ("active", "on_trial", "recalls", "born", "best", "responsibility", "evidence")
_FIT = ("link", "scale", "units", "signal", "noise", "inherited", "peak")
_EACH_TERM = {"mean": "weights", "origin": "origin", "spread": "spread", "relevance": "relevance"}
# For each slot of a bank.
_SLOTTED = {
    **{field: f"modules.{field}" for field in _MODULE},
    **{field: f"fits.{field}" for field in (*_FIT, "covariance")},
    **{name: f"fits.{field}" for name, field in _EACH_TERM.items()},
    "log_evidence": "fits.evidence",
    "samples": "stores.count",
    "examples.target": "stores.targets",
    "examples.time": "stores.times",
    "examples.features": "features",
}
_LEARNT = {
    **{f"{bank}.{name}": f"{bank}.{path}" for bank in BANKS for name, path in _SLOTTED.items()},
    **{f"{bank}.clock": f"{bank}.learner.clock" for bank in BANKS},
    **{f"{bank}.speed_unit": f"{bank}.model.max_speed" for bank in BANKS},
    **{f"control.{f}": f"control.modules.{f}" for f in ("active", "reward", "forward")},
    **{f"control.{f}": f"control.{f}" for f in ("usage", "assigned")},
    **{
        f"control.{f}": f"rests.{f}"
        for f in ("state", "command", "peak", "value", "feedback", "hope", "found")
    },
    "reward.seen": "status.has_goal",
    "forward.trusted": "status.trusted",
    "joints.centre": "chain.centre",
    "joints.unit": "chain.unit",
    "joints.placed": "reading.placed",
    "joints.reversed": "reflex.reversed",
}


def _views(state: State) -> dict[str, Array]:
    parts = dict(named_arrays(state))
    for name in BANKS:
        terms = getattr(state, name).features.shape[2]
        for field in _EACH_TERM.values():
            parts[f"{name}.fits.{field}"] = parts[f"{name}.fits.{field}"][..., :terms]
        parts[f"{name}.fits.covariance"] = parts[f"{name}.fits.covariance"][..., :terms, :terms]
    views = {name: parts.pop(path) for name, path in _LEARNT.items()}
    for name in BANKS:
        cap = len(getattr(state, name).modules)
        for key in (f"{name}.{field}" for field in _SLOTTED):
            views[key], parts[f"{key}.drafts"] = views[key][:cap], views[key][cap:]
    return views | {RESUME + path: view for path, view in parts.items() if view.size}


def capture(state: State) -> dict[str, Array]:
    arrays = {name: view.copy() for name, view in _views(state).items()}
    for name in _LEARNT:  # the slot of a module that has failed keeps its remains
        np.nan_to_num(arrays[name], copy=False, posinf=0.0, neginf=0.0)
    return arrays


def restore(state: State, arrays: dict[str, Array], resume: bool) -> None:
    """Fill a new state, with the resume section or without."""
    views = _views(state)
    fill(views, arrays, resume)
    check_finite({name: views[name] for name in _LEARNT})
    check_slots(state.control)
    for name in BANKS:
        bank = getattr(state, name)
        counts, best = views[f"{name}.samples"], bank.modules["best"]
        counted = (counts >= bank.modules["active"]) & (counts <= EXAMPLES)
        if not (counted & (best >= 0) & (best < bank.fits.shape[1])).all():
            raise InputError(f"a {name} module refers to examples or a fit that do not exist")


def transferred(old: State, new: State) -> dict[str, Array]:
    """The arrays of `new` with the models of `old`, which had other limits, costs or caps."""
    arrays, learnt = capture(new), capture(old)
    for index in range(old.chain["inputs"]):
        first = old.forward.model["first"][DRIVE + index]
        drive = slice(first, first + DRIVE_TERMS)
        ratio = new.chain["torque_limit"][index] / old.chain["torque_limit"][index]
        for field in ("mean", "origin", "spread", "covariance"):
            learnt[f"forward.{field}"][..., drive] *= ratio
        learnt["forward.covariance"][..., drive, :] *= ratio
        learnt["forward.examples.features"][..., drive, :] /= ratio
    for name in _LEARNT:
        bank, _, field = name.partition(".")
        if bank in BANKS and field in _SLOTTED:
            slots = kept_slots(learnt[f"{bank}.active"], len(arrays[name]), bank)
            arrays[name][: len(slots)] = learnt[name][slots]
        elif bank != "control":
            arrays[name] = learnt[name]
    return arrays
