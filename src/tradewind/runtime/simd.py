"""A value of `LANES` numbers for numba, which stays in vector registers where an array would not."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FAST = ["contract", "nnan", "nsz"]


class _Lanes(types.Type):  # type: ignore[misc]
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _row(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    start = context.make_array(kind)(context, builder, table).data
    offset = builder.mul(row, ir.Constant(row.type, LANES))
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous ``(row, LANES)`` table."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_row(context, builder, table, *args), align=8)

    return _lanes(table, types.intp), emit


@intrinsic
def store(_: Any, table: Any, row: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _row(context, builder, table, *args[:2]), align=8)

    return types.void(table, types.intp, _lanes), emit


@intrinsic
def repeated(_: Any, number: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.insert_element(ir.Constant(_VECTOR, None), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))

    return _lanes(types.float64), emit


@intrinsic
def where_greater(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args[:2], flags=_FAST), *args[2:])

    return _lanes(_lanes, _lanes, _lanes, _lanes), emit


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=_FAST)

        return _lanes(_lanes, _lanes), emit

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]  # numba matches it to the lambda's
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None


for _symbol, _instruction in ((operator.add, "fadd"), (operator.sub, "fsub"), (operator.mul, "fmul")):
    _define(_symbol, _instruction)
