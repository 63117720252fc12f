"""Compile once for a machine, wherever the result can be kept."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`njit(cache=True)`, but with no cache where no folder can be written, as in a locked-down container."""
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba looks for the folder at once, and compiles only on the first call
        return njit(**options)(function)
