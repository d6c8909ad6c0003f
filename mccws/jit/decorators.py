"""The decorators that compile functions with numba. Entry points are stored in the kernel cache, `jit.cache`."""

from collections.abc import Callable
from typing import Any, cast

import numba

from mccws.jit.cache import KernelCache

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
ENTRY_POINTS: list[Any] = []  # The dispatchers that `jit_entry_point` has created.


def jit_entry_point[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile and cache a function that Python may call. It releases the GIL and checks no bounds.

    It is inlined into compiled callers, since LLVM would otherwise optimize it again at every level of the call graph.
    """
    dispatcher = numba.njit(**_OPTIONS, inline="always")(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = KernelCache(dispatcher)
        ENTRY_POINTS.append(dispatcher)
    return cast(Function, dispatcher)


def jit_no_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only compiled code calls, and that neither allocates nor returns arrays.

    It has no reference counting, which keeps atomic instructions out of loops.
    """
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=False)(function))


def jit_with_refcount[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_no_refcount`, for a function that allocates arrays."""
    return cast(Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, _nrt=True)(function))


def jit_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `jit_no_refcount`, but always inlined, so that a constant argument unrolls its loops.

    Floating-point sums may be reassociated, so that they vectorize.
    """
    options = {"no_cpython_wrapper": True, "_nrt": False, "forceinline": True, "fastmath": {"reassoc"}}
    return cast(Function, numba.njit(**_OPTIONS, **options)(function))


def bind_first_signature[Function: Callable[..., Any]](function: Function) -> Function:
    """Bypass numba's dispatch for an entry point that is always called with the same argument types.

    The first call selects the machine code. Dispatch would take as long as segmenting a short text.
    """
    code = None

    def call(*arguments: Any) -> Any:
        nonlocal code
        if code is None:
            code = cast(Any, function).compile(tuple(map(numba.typeof, arguments)))
        return code(*arguments)

    return cast(Function, call)
