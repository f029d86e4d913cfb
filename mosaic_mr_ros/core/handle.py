"""A state that crosses from Python into a kernel as one pointer.

Unpacking its thirty arrays and records on every call would take longer than the tick itself.
"""

from typing import Any

from numba.core import types
from numba.experimental import structref

from mosaic_mr_ros.core.borrow import borrow
from mosaic_mr_ros.core.jit import kernel


@structref.register
class _HandleType(types.StructRef):
    pass


class Handle(structref.StructRefProxy):
    """Kernels read `handle.state`. Whoever holds a handle must keep its state alive."""

    state: Any


structref.define_proxy(Handle, _HandleType, ["state"])


@kernel
def hold(state: Any) -> Handle:
    return Handle(borrow(state))
