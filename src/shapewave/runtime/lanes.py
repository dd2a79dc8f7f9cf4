"""Sixteen 32-bit floats as one value in a kernel, with arithmetic on all of them at once.

LLVM unrolls a loop this short instead of vectorising it. It lowers these vectors to whatever SIMD there is.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
Lanes = Any
_intrinsic: Callable[[Any], Callable[..., Any]] = intrinsic  # callers leave out the first argument

_WORD = ir.IntType(32)
_FLOATS, _WORDS = ir.VectorType(ir.FloatType(), WIDTH), ir.VectorType(_WORD, WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _repeated(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, WIDTH)(None), scalar, _WORD(0))
    return builder.shuffle_vector(first, first, _WORDS(None))


def _address(context: Any, builder: Any, kind: Any, array: Any, row: Any, vector: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [row], source_etype=vector)


def _elementwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two operands, of which either may be a number."""

    def typed(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = [
                value
                if kind == _LANES
                else _repeated(builder, context.cast(builder, value, kind, types.float32))
                for value, kind in zip(values, signature.args, strict=True)
            ]
            return emit(builder, *operands)

        return _LANES(a, b), generate

    return _intrinsic(typed)


def _overload(symbol: Any, instruction: str) -> None:
    operation = _elementwise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if _LANES in (a, b) else None)


_overload(operator.add, "fadd")
_overload(operator.sub, "fsub")
_overload(operator.mul, "fmul")
_overload(operator.truediv, "fdiv")
overload(operator.neg)(lambda a: (lambda a: a * -1.0) if a == _LANES else None)

# Where `a` is NaN, these give `b`.
larger = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
smaller = _elementwise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """A row of a C-ordered float32 array (n, WIDTH)."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(
            _address(context, builder, array, values[0], values[1], _FLOATS), align=4, typ=_FLOATS
        )

    return _LANES(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[0], values[1], _FLOATS), align=4)

    return types.void(array, types.intp, lanes), generate


def _llvm(name: str) -> Any:
    def typed(_: Any, lanes: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            full_name, kind = f"llvm.{name}.v{WIDTH}f32", ir.FunctionType(_FLOATS, [_FLOATS])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

        return _LANES(lanes), generate

    return _intrinsic(typed)


root, rounded = _llvm("sqrt"), _llvm("rint")


@_intrinsic
def two_to_the(_: Any, whole: Any) -> Any:
    """For whole numbers from −126 to 127."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        biased = builder.add(builder.fptosi(values[0], _WORDS), _WORDS([127] * WIDTH))
        return builder.bitcast(builder.shl(biased, _WORDS([23] * WIDTH)), _FLOATS)

    return _LANES(whole), generate


@_intrinsic
def store_keys(_: Any, keys: Any, row: Any, lanes: Any) -> Any:
    """Fill a row of a uint32 array (n, WIDTH) with the bits of lanes ≥ 0, each ending in its lane's number.

    Such keys are distinct, and sort as the floats do.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        bits = builder.and_(builder.bitcast(values[2], _WORDS), _WORDS([2**31 - WIDTH] * WIDTH))
        place = _address(context, builder, keys, values[0], values[1], _WORDS)
        builder.store(builder.or_(bits, _WORDS(list(range(WIDTH)))), place, align=4)

    return types.void(keys, types.intp, lanes), generate


@_intrinsic
def least_key(_: Any, keys: Any, row: Any, floor: Any) -> Any:
    """The least key of a row that is at least `floor`, or a number past 2³¹ if there is none."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = builder.load(
            _address(context, builder, keys, values[0], values[1], _WORDS), align=4, typ=_WORDS
        )
        name, kind = f"llvm.vector.reduce.umin.v{WIDTH}i32", ir.FunctionType(_WORD, [_WORDS])
        # Lower keys wrap round.
        excess = builder.sub(stored, _repeated(builder, builder.trunc(values[2], _WORD)))
        least = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [excess])
        return builder.add(builder.zext(least, values[2].type), values[2])

    return types.int64(keys, types.intp, types.int64), generate
