"""Hand a nested state to compiled code as one address.

Numba's dispatcher inspects every array of every argument on every call. Instead a state is
written down once, as 64-bit words: a number takes one, and an array its address and its shape.
"""

import struct
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from bandwright.core.dispatch import is_foreign
from bandwright.core.errors import AssemblyError
from bandwright.core.state import State, leaves

WORD = ir.IntType(64)
_layouts: dict[object, Any] = {}


def layout(state: State) -> Any:
    """The Numba type of a state that is not foreign."""
    key = _outline(state)
    if key not in _layouts:
        is_foreign(state)  # which names its classes
        _layouts[key] = numba.typeof(state)
    return _layouts[key]


def _outline(value: Any) -> object:
    if isinstance(value, tuple):
        return type(value), *map(_outline, value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.c_contiguous, value.flags.writeable
    return type(value)


class Packed:
    """A state's words. Their address is good for as long as this object lives."""

    def __init__(self, state: State) -> None:
        self.state = state
        words = [word for path, value in leaves(state) for word in _words(path, value)]
        self._words = np.array(words, np.int64)
        self.address: int = self._words.ctypes.data


def _words(path: str, value: Any) -> tuple[int, ...]:
    if not isinstance(value, np.ndarray):
        return struct.unpack("q", struct.pack("d", value)) if _is_real(value) else (int(value),)
    if not (value.flags.c_contiguous and value.flags.aligned and value.dtype.isnative):
        raise AssemblyError(
            f"The array {path} is a strided or unaligned view, which kernels cannot read. "
            "Return np.ascontiguousarray(...) of it from start()."
        )
    return (value.ctypes.data, *value.shape)


def _is_real(value: object) -> bool:
    return isinstance(value, float | np.floating)


@intrinsic  # type: ignore[untyped-decorator]
def unpack(_: Any, address: Any, state_type: Any) -> Any:
    """In compiled code, rebuild a state of the given type from the address of its words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base = builder.inttoptr(arguments[0], WORD.as_pointer())
        places = iter(range(1 << 30))

        def word() -> Any:
            return builder.load(builder.gep(base, [WORD(next(places))]))

        def build(kind: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                return context.make_tuple(builder, kind, [build(item) for item in kind])
            if isinstance(kind, types.Float):
                number = builder.bitcast(word(), ir.DoubleType())
                return context.cast(builder, number, types.float64, kind)
            if not isinstance(kind, types.Array):
                return context.cast(builder, word(), types.int64, kind)
            array = context.make_array(kind)(context, builder)
            data = builder.inttoptr(word(), array.data.type)
            shape = [word() for _ in range(kind.ndim)]
            strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
            for size in shape[:0:-1]:
                strides.insert(0, builder.mul(strides[0], size))
            lists = (cgutils.pack_array(builder, items, WORD) for items in (shape, strides))
            populate_array(array, data, *lists, itemsize=strides[-1], meminfo=None)
            return array._getvalue()

        return build(signature.return_type)

    return state_type.instance_type(address, state_type), generate
