"""Arrays without reference counts.

Each call that passes a state counts every array in it up and down, atomically. In a tick of a
microsecond that takes twice as long as the mathematics.
"""

from typing import Any

from numba.core import types
from numba.extending import intrinsic


@intrinsic
def _borrow(_: Any, kind: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _disown(context, builder, kind, arguments[0])

    return kind(kind), generate


def _disown(context: Any, builder: Any, kind: Any, item: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, item)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        parts: Any = kind
        for index, part in enumerate(parts):
            member = _disown(context, builder, part, builder.extract_value(item, index))
            item = builder.insert_value(item, member, index)
    return item


# In a kernel: the same nested tuple of arrays and records, which its owner must keep alive.
borrow: Any = _borrow
