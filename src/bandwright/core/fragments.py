"""Compile a kernel that only other kernels call.

Numba would optimise such a function and generate machine code for it, and then do both again
inside each caller, at every level of an assembly. A fragment stays as LLVM's intermediate code
until the outermost function is built, so that work is done once.
"""

from collections.abc import Callable
from typing import Any

from numba.core import codegen, compiler
from numba.core.registry import cpu_target


class Fragment(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A library that can be linked, but not run."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_fragment(
    function: Callable[..., Any], argument_types: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    """Numba's result, with the function's `signature`, `fndesc` and `library`."""
    flags = compiler.Flags()
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    cpu_target.options.parse_as_flags(flags, {"nopython": True, **wrappers, **options})
    flags.no_compile = True
    typing, target = cpu_target.typing_context, cpu_target.target_context
    library = Fragment(target.codegen(), function.__qualname__)
    return compiler.compile_extra(
        typing, target, function, argument_types, None, flags, {}, library
    )
