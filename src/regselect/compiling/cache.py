"""Compile once for a machine, wherever the result can be kept."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from numba import config, njit
from numba.core.caching import FunctionCache

from regselect.errors import RegselectError


class _OptionalCache(FunctionCache):
    """A cache only saves time, so a damaged file or a full disk leads to compiling again, and to no error."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index too, which may be damaged and read-only
            super().save_overload(sig, data)


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """`njit(cache=True)`, but with no cache where no folder can be written, as in a locked-down container."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return _refuse_to_run
    compiled: Any = njit(**options)(function)
    with suppress(RuntimeError):  # Numba found no folder
        compiled._cache = _OptionalCache(function)
    return compiled


def _refuse_to_run(*_: Any, **__: Any) -> NoReturn:
    raise RegselectError(
        "This needs compiled code, but NUMBA_DISABLE_JIT has turned Numba's compiler off. "
        "Unset that environment variable, or set it to 0."
    )
