"""Eight numbers that compiled code treats as one, so that eight problems cost as much as one.

`Lanes` is an LLVM vector. It takes + − * / < > and `abs`, mixes with floats, and gives one lane
by an index. A `Block` is an array of them with a fixed shape. Neither exists outside kernels.
"""

import math
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model

from mosaic_mr_ros.core.jit import hot

type Lanes = Any
type Block = Any

WIDTH = 8  # one AVX-512 register, or two of AVX2. Results are the same on any processor.
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_ALIGNMENT = 8  # bytes, all that a record's field is sure to have


class _LanesType(types.Type):
    def can_convert_from(self, _: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float | types.Integer) else None


class _MaskType(types.Type):
    pass


class _BlockType(types.Type):
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        super().__init__(f"Block{shape}")


_LANES, _MASK = _LanesType("Lanes"), _MaskType("Mask")
for _kind, _llvm in (
    (_LanesType, _VECTOR),
    (_MaskType, ir.VectorType(ir.IntType(1), WIDTH)),
    (_BlockType, _VECTOR.as_pointer()),
):
    register_model(_kind)(
        lambda manager, kind, llvm=_llvm: models.PrimitiveModel(manager, kind, llvm)
    )


@lower_cast(types.Number, _LanesType)
def _broadcast(context: Any, builder: Any, source: Any, _: Any, value: Any) -> Any:
    value = context.cast(builder, value, source, types.float64)
    first = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _type_as(function: Any, signature: Any) -> None:
    generic = {"generic": lambda _, arguments, __: signature(*arguments)}
    infer_global(function)(type(f"Lanes_{function.__name__}", (AbstractTemplate,), generic))


def _define(function: Any, arity: int, result: Any, emit: Any) -> None:
    kinds = [_LANES] * arity
    _type_as(function, lambda *given: result(*kinds) if _LANES in given else None)
    lower_builtin(function, *kinds)(lambda _, builder, __, values: emit(builder, *values))


def _llvm_function(name: str) -> Any:
    def emit(builder: Any, value: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, [value])

    return emit


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, _LANES, getattr(ir.IRBuilder, _instruction))
_define(operator.neg, 1, _LANES, ir.IRBuilder.fneg)
_define(operator.lt, 2, _MASK, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, 2, _MASK, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(abs, 1, _LANES, _llvm_function("fabs"))
_define(math.sqrt, 1, _LANES, _llvm_function("sqrt"))
_define(math.floor, 1, _LANES, _llvm_function("floor"))


def _type_item(holder: Any, index: Any) -> Any:
    if holder == _LANES:
        return types.float64(holder, types.intp)
    if not isinstance(holder, _BlockType):
        return None
    depth = len(index) if isinstance(index, types.BaseTuple) else 1
    rest = holder.shape[depth:]
    index = types.UniTuple(types.intp, depth) if depth > 1 else types.intp
    return (_BlockType(rest) if rest else _LANES)(holder, index)


def _type_assignment(holder: Any, index: Any, _: Any) -> Any:
    if isinstance(holder, _BlockType):
        return types.none(*_type_item(holder, index).args, _LANES)
    return None


_type_as(operator.getitem, _type_item)
_type_as(operator.setitem, _type_assignment)


def _address(builder: Any, signature: Any, pointer: Any, index: Any) -> Any:
    holder, kind = signature.args[:2]
    indices = [index] if kind == types.intp else cgutils.unpack_tuple(builder, index)
    for axis, each in enumerate(indices):
        stride = each.type(math.prod(holder.shape[axis + 1 :]))
        pointer = builder.gep(pointer, [builder.mul(each, stride)], inbounds=True)
    return pointer


@lower_builtin(operator.getitem, _LanesType, types.intp)
def _lane(_: Any, builder: Any, __: Any, values: Any) -> Any:
    return builder.extract_element(*values)


@lower_builtin(operator.getitem, _BlockType, types.intp)
@lower_builtin(operator.getitem, _BlockType, types.UniTuple)
def _load(_: Any, builder: Any, signature: Any, values: Any) -> Any:
    pointer = _address(builder, signature, *values)
    return builder.load(pointer, align=_ALIGNMENT) if signature.return_type == _LANES else pointer


@lower_builtin(operator.setitem, _BlockType, types.intp, _LanesType)
@lower_builtin(operator.setitem, _BlockType, types.UniTuple, _LanesType)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(builder, signature, *values[:2]), align=_ALIGNMENT)
    return context.get_dummy_value()


def _block(_: Any, field: Any) -> Any:
    def emit(context: Any, builder: Any, __: Any, values: Any) -> Any:
        data = context.make_array(field)(context, builder, values[0]).data
        return builder.bitcast(data, _VECTOR.as_pointer())

    return _BlockType(getattr(field, "shape", (0, WIDTH))[:-1])(field), emit


def _scratch(_: Any, rows: Any, columns: Any = None) -> Any:
    shape = tuple(size.literal_value for size in (rows, columns) if size is not None)

    def emit(_: Any, builder: Any, __: Any, ___: Any) -> Any:
        return cgutils.alloca_once(builder, _VECTOR, size=math.prod(shape))

    return _BlockType(shape)(*(size for size in (rows, columns) if size is not None)), emit


def _where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return _LANES(mask, _LANES, _LANES), lambda _, builder, __, values: builder.select(*values)


def _ramp(_: Any) -> Any:
    return _LANES(), lambda *_: _VECTOR([float(lane) for lane in range(WIDTH)])


ramp: Any = intrinsic(_ramp)  # each lane's own number
# As a `Block`: a record's field whose last axis is WIDTH long, or a flat array in runs of WIDTH.
block: Any = intrinsic(_block)
where: Any = intrinsic(_where)
# Uninitialised blocks of a constant size, which last until the function that asked returns.
vector: Any = intrinsic(prefer_literal=True)(lambda context, rows: _scratch(context, rows))
matrix: Any = intrinsic(prefer_literal=True)(
    lambda context, rows, columns: _scratch(context, rows, columns)
)


@hot
def total(values: Lanes) -> float:
    return ((values[0] + values[1]) + (values[2] + values[3])) + (
        (values[4] + values[5]) + (values[6] + values[7])
    )


@hot
def only(lane: int, value: Lanes, other: Lanes) -> Lanes:
    """`value` in one lane, and `other` in the rest."""
    return where(abs(ramp() - lane) < 0.5, value, other)


@hot
def dot(one: Any, other: Any, runs: int) -> float:
    """Of two flat arrays, over their first `runs` times WIDTH elements."""
    left, right = block(one), block(other)
    sums = left[0] * right[0]
    for run in range(1, runs):
        sums += left[run] * right[run]
    return total(sums)


@hot
def at_least(value: Lanes, floor: Lanes) -> Lanes:
    """NaN stays NaN, here and in `clip`."""
    return where(value < floor, floor, value)


@hot
def clip(value: Lanes, lower: Lanes, upper: Lanes) -> Lanes:
    return where(value > upper, upper, at_least(value, lower))


@hot
def wrap(angle: Lanes) -> Lanes:
    return angle - math.tau * math.floor(angle * (1 / math.tau) + 0.5)


@hot
def sine_cosine(angle: Lanes) -> tuple[Lanes, Lanes]:
    """To 1e-8, from the series of the half angle. The system's take one lane at a time."""
    half = 0.5 * wrap(angle)
    square = half * half
    sine = cosine = 1.0 + 0.0 * half
    for k in range(12, 0, -2):
        sine = 1.0 - square * (1 / (k * (k + 1))) * sine
        cosine = 1.0 - square * (1 / (k * (k - 1))) * cosine
    sine *= half
    return 2.0 * sine * cosine, 1.0 - 2.0 * sine * sine


@hot
def solve(system: Block, size: int, sides: int, floors: Any) -> None:
    """Solve a symmetric system in place, for the right-hand sides in the columns after it.

    No pivot falls below its floor, so an indefinite matrix counts as the nearest sound one.
    """
    for pivot in range(size):
        inverse = 1.0 / at_least(system[pivot, pivot], floors[pivot])
        for column in range(pivot + 1, size + sides):
            scaled = system[pivot, column] * inverse
            for row in range(size):
                system[row, column] -= system[row, pivot] * scaled
            system[pivot, column] = scaled
