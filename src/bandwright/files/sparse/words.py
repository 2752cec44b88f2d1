"""Looking at 8 or 64 bytes of text at once, in portable LLVM code.

These read past the place they are given without a check: the text must end with `PADDING`.
"""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from bandwright.core.jit import OPTIONS

Text: TypeAlias = NDArray[np.uint8]
Word: TypeAlias = np.uint64  # also for indices, which then need no test for negatives
F = TypeVar("F", bound=Callable[..., Any])

_primitive = cast(Callable[[Callable[..., Any]], Callable[..., Any]], intrinsic)
_BYTE, _WORD = ir.IntType(8), ir.IntType(64)
_BYTES = ir.VectorType(_BYTE, 64)


def inlined(function: F) -> F:
    """Compile a step of a kernel, to be merged into its callers."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(**options, **OPTIONS)(function))


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    place = builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())
    return builder.load(place, align=1)


@_primitive
def byte(_: Any, text: Any, at: Any) -> Any:
    """The byte at a place."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(_load(context, builder, signature, arguments, _BYTE), _WORD)

    return types.int64(text, types.int64), build


@_primitive
def word(_: Any, text: Any, at: Any) -> Any:
    """The 8 bytes from a place on, the first one lowest."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _load(context, builder, signature, arguments, _WORD)

    return types.uint64(text, types.int64), build


@_primitive
def between(_: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """One bit for each of the 64 bytes from a place on, set where low <= byte <= high."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def repeated(value: Any) -> Any:
            first = builder.insert_element(_BYTES(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), 64)(None))

        low, high = arguments[2:]
        above = builder.sub(_load(context, builder, signature, arguments, _BYTES), repeated(low))
        inside = builder.icmp_unsigned("<=", above, repeated(builder.sub(high, low)))
        return builder.bitcast(inside, _WORD)

    return types.uint64(text, types.int64, types.uint8, types.uint8), build


@_primitive
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of the lowest set bit, or 64 if there is none."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), build


@_primitive
def count_bits(_: Any, bits: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), build
