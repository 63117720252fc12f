"""What keeps the QR of a block of rows as fast as its arithmetic."""

import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np

_KEPT_CELLS = 2**19
_kept = threading.local()


def scratch(height: int, width: int) -> np.ndarray:
    """An array that the next call may overwrite. Fresh pages from the system cost as much as the QR done in them."""
    if height * width > _KEPT_CELLS:
        return np.empty((height, width))
    if not hasattr(_kept, "cells"):
        _kept.cells = np.empty(_KEPT_CELLS)
    return _kept.cells[: height * width].reshape(height, width)


def blas_threads_for(n_rows: int, n_columns: int) -> AbstractContextManager[Any]:
    """One thread unless the matrix is wide: on narrow panels BLAS threads mostly wait for each other."""
    if n_rows * n_columns < 20_000 or n_columns > 400:
        return nullcontext()
    several = any(library.num_threads > 1 for library in _blas().lib_controllers)
    return _blas().limit(limits=1) if several else nullcontext()


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")
