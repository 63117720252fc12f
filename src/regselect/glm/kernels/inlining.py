"""More decorators for kernels."""

from collections.abc import Callable
from typing import Any

from numba import njit

from regselect.compiling.decorators import kernel


def expanded(function: Callable[..., Any]) -> Any:
    """A kernel that is written out where it is called.

    Only such a kernel can return a record. It also saves compiling all that it calls once more.
    """
    return kernel(function, inline="always")


def vectorised(function: Callable[..., Any], inline: bool = False) -> Any:
    """A kernel whose loops are long, and so are left to the compiler's own vectoriser."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": inline}
    return njit(nogil=True, error_model="numpy", fastmath={"contract"}, **options)(function)


def elementwise(function: Callable[..., Any]) -> Any:
    """A function of numbers that becomes part of such a loop."""
    return vectorised(function, inline=True)
