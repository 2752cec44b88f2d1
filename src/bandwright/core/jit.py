"""The one place where Numba's options are chosen."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core.compiler_lock import global_compiler_lock

from bandwright.core.cache import cache_folder, source_digest

F = TypeVar("F", bound=Callable[..., Any])

# `_nrt` is Numba's private switch for reference counting. Without it a kernel cannot allocate,
# and passing an array costs nothing. fastmath stays off: it changes results between processors.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def routine(function: F) -> F:
    """Compile a function of plain arrays that allocates nothing; cache it, and free the GIL.

    Numba's cache watches only the function's own file, so the folder is named after its layer.
    """
    dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
    digest = source_digest("core", function.__module__.split(".")[1])
    with global_compiler_lock, contextlib.suppress(RuntimeError):  # no folder can be written
        usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder() / digest)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = usual
    return cast(F, dispatcher)
