"""The one place where Numba's options are chosen."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

# `_nrt` is Numba's private switch for reference counting. Without it a kernel cannot allocate,
# and passing an array costs nothing. fastmath stays off: it changes results between processors.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def routine(function: F) -> F:
    """Compile a function of plain arrays that allocates nothing; cache it, and free the GIL."""
    return cast(F, numba.njit(cache=True, nogil=True, **OPTIONS)(function))
