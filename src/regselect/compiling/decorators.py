"""The decorators of all kernels."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import config, njit, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from regselect.compiling.cache import cached_njit
from regselect.limits import ALIAS_TOLERANCE


class _SmallCode(JITCodeLibrary):
    """Optimised for size: these loops are short, so unrolling slows them, and the compiler too."""

    def add_ir_module(self, ir_module: Any) -> None:
        for function in ir_module.functions:
            if not function.is_declaration:
                function.attributes.add("optsize")
        super().add_ir_module(ir_module)


class _Pipeline(Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.library = _SmallCode(state.targetctx.codegen(), function.__name__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


# Without Numba's runtime, arrays pass between kernels with no reference counting.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
    "pipeline_class": _Pipeline,
}


@cache
def _source_hash(folder: Path) -> str:
    """Numba renews a cached function only when its own file changes. A name with this hash covers the other files."""
    sources = b"".join(
        path.read_bytes() for each in (folder, Path(__file__).parent) for path in sorted(each.rglob("*.py"))
    )
    return hashlib.sha256(sources + repr(ALIAS_TOLERANCE).encode()).hexdigest()[:8]


def entry(function: Callable[..., Any]) -> Any:
    """A kernel that Python calls. It is cached on disk, with all that it calls in its folder and in this one."""
    function.__qualname__ += f"_{_source_hash(Path(function.__code__.co_filename).parent)}"
    return cached_njit(function, **_OPTIONS)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A kernel that only kernels call. It is compiled once, not once for each constant that it is passed."""
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function  # never called, as every entry refuses to run
    options |= _OPTIONS | {"no_cpython_wrapper": True}
    compiled: Any = njit(**options)(function)
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, keywords: template(tuple(map(types.unliteral, args)), keywords)
    return compiled


def inline(function: Callable[..., Any]) -> Any:
    """A kernel that is too small to be worth a call."""
    return kernel(function, forceinline=True)
