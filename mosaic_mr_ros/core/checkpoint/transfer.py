"""Carries what a `default` agent has learnt over to other limits, costs and caps."""

import numpy as np

from mosaic_mr_ros.core.checkpoint.fields import bases_of
from mosaic_mr_ros.core.errors import CheckpointError
from mosaic_mr_ros.core.models import harmonic
from mosaic_mr_ros.core.models.harmonic import GAIN
from mosaic_mr_ros.core.state import Array, Banks, State


def transfer(old: State, new: State) -> None:
    """Give a new state the modules of an old one. Their values are left to be planned again."""
    slots = Banks(*(_move_modules(old, new, name) for name in Banks._fields))
    for name, basis in bases_of("default").items():
        bank, matrix = (
            getattr(new, name),
            np.diag(basis.units(new.limits) / basis.units(old.limits)),
        )
        if basis is harmonic.BASIS:
            harmonic.resample_curve(matrix, new.limits.torque_limit / old.limits.torque_limit)
        bank.modules["weights"] = bank.modules["weights"] @ matrix.T
        bank.modules["covariance"] = matrix @ bank.modules["covariance"] @ matrix.T
        bank.modules["planned"] = 0.0
        if basis is harmonic.BASIS:
            bank.modules["unsupported"] = bank.modules["unsupported"] @ matrix.T
            bank.modules["spread"] = matrix @ bank.modules["spread"] @ matrix.T
            bank.modules["simplified"] = bank.modules["covariance"][:, GAIN, GAIN]
        for field in ("noise", "misfit_gain", "jitter"):
            bank.learner[field] = getattr(old, name).learner[field]
    modules, usage, assigned = new.control
    usage[tuple(slice(len(kept)) for kept in slots)] = old.control.usage[np.ix_(*slots)]
    for name in ("reward", "forward"):
        modules[name] = getattr(slots, name).searchsorted(modules[name]) * modules["active"]
    active = np.flatnonzero(modules["active"])
    assigned[modules["reward"][active], modules["forward"][active]] = active
    new.intake.has_goal = old.intake.has_goal


def _move_modules(old: State, new: State, bank: str) -> Array:
    source, target = getattr(old, bank).modules, getattr(new, bank).modules
    slots = kept_slots(source["active"], len(target), bank)
    target[: len(slots)] = source[slots]
    return slots


def kept_slots(active: Array, cap: int, bank: str) -> Array:
    """The old slot of each new one. Modules keep their slots if the cap allows it."""
    slots = np.flatnonzero(active)
    if len(slots) > cap:
        raise CheckpointError(
            f"it does not fit these settings: it has {len(slots)} {bank} modules, and "
            f"max_{bank}_modules is {cap}"
        )
    return np.arange(min(len(active), cap)) if (slots < cap).all() else slots
