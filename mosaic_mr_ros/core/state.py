"""An agent's state: named tuples of NumPy records, allocated once, which kernels take whole."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Record = Any  # one element of a structured array; its fields are attributes
type Array = NDArray[Any]


class State(NamedTuple):
    """Every method has these parts, and chooses the records that go into them."""

    limits: Record  # mechanism.LIMITS
    reward: Any  # banks.bank.Bank
    forward: Any  # banks.bank.Bank
    control: Any  # banks.selection.ControlBank
    planner: Any  # has `lattice` and `values`; for `default` it is control.planner.Planner
    intake: Record  # begins with sample.INTAKE
    explorer: Record  # control.exploration.EXPLORER
    stall: Record  # stall.STALL
    history: Any = None  # undo.History
    governor: Record = None  # only the published methods have one
    encoder: Record = None  # encoder.ENCODER
    beam: Any = None  # these two are only `default`'s: banks.attribution.make
    presence: Record = None  # banks.presence.PRESENCE


class Banks(NamedTuple):
    """One thing for each bank."""

    reward: Any
    forward: Any
    control: Any


def layout(*bases: np.dtype, **fields: Any) -> np.dtype:
    """A record type with the fields of `bases` and then `fields`."""
    inherited = [(name, base[name]) for base in bases for name in base.names or ()]
    # Elements of type `np.record` have attributes in Python too, but that type has no alignment.
    plain: Any = {n: dict(f.fields) for n, f in fields.items() if hasattr(f, "fields")}
    return np.dtype((np.record, np.dtype([*inherited, *(fields | plain).items()], align=True)))


def record(dtype: np.dtype, **values: Any) -> Record:
    """One mutable record, zero but for `values`."""
    holder = np.zeros(1, dtype)
    for name, value in values.items():
        holder[name] = value
    return holder[0]


def named_arrays(item: Any, name: str = "") -> Iterator[tuple[str, Array]]:
    """Writable views of every array and record field in a state, under dotted names."""
    if isinstance(item, tuple):
        for field, part in zip(item._fields, item, strict=True):  # type: ignore[attr-defined]
            if part is not None:
                yield from named_arrays(part, f"{name}.{field}" if name else field)
    elif isinstance(item, np.void):
        yield from named_arrays(np.asarray(item.base).reshape(()), name)
    elif item.dtype.names:
        for field in item.dtype.names:
            yield from named_arrays(item[field], f"{name}.{field}")
    else:
        yield name, item
