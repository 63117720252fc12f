"""What makes a function public: it takes the shared keywords, and its result remembers the call."""

import functools
import inspect
import secrets
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np

from regselect.data import ReadOptions
from regselect.errors import RegselectError, unknown
from regselect.methods.options import READ_OPTIONS, Options
from regselect.methods.progress import CompileNotice
from regselect.results.base import Call, Result

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

_ARRAYS = {"X": "formula", "y": "data"}  # the first two parameters go by these names too
_LISTS_OF_NAMES = {"models", "criterion", "keep", "requires", *READ_OPTIONS}


def public(*, without: Collection[str] = (), random: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a function whose last parameter is `**options` take the shared keywords, but for those in `without`.

    They join its signature, from which the command line takes its options. A `random` function that is given no
    seed gets one, so that its report can say how to repeat the run.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = _widened(inspect.signature(function), without)

        @functools.wraps(function)
        def checked(*args: Any, **keywords: Any) -> R:
            given = _by_name(function.__name__, signature, args, keywords)
            if random and given.get("seed") is None:
                given["seed"] = secrets.randbits(48)
            with CompileNotice(given.get("progress") is not False):
                result = function(**given)  # type: ignore[call-arg]
            vars(result)["call"] = _record(function.__name__, given, len(args))
            return result

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return checked

    return decorate


def _widened(signature: inspect.Signature, without: Collection[str]) -> inspect.Signature:
    *own, _ = signature.parameters.values()
    shared = inspect.signature(Options).parameters | inspect.signature(ReadOptions).parameters
    skipped = {*without, "read", *signature.parameters}
    added = [each.replace(kind=each.KEYWORD_ONLY) for name, each in shared.items() if name not in skipped]
    return signature.replace(parameters=[*own, *added])


def _by_name(function: str, signature: inspect.Signature, args: tuple[Any, ...], keywords: Any) -> dict[str, Any]:
    """The arguments of a call. A keyword that is unknown is refused with the nearest name."""
    first, second, *_ = known = signature.parameters
    if len(args) > 2:
        raise RegselectError(f"{function} takes ({first}, {second}), and all else by name, as in criterion='aic'.")
    given = dict(zip(known, args, strict=False))
    for spelling, value in keywords.items():
        name = _ARRAYS.get(spelling, spelling)
        if name in given:
            raise RegselectError(f"{function} was given {spelling!r} twice. Leave one out.")
        if name not in known and hasattr(Options, name):
            raise RegselectError(f"The option {name!r} does not apply to {function}.")
        if name not in known:
            raise unknown("option", spelling, known)
        given[name] = value
    return given


def _record(function: str, given: dict[str, Any], n_positional: int) -> Call:
    arguments = tuple(
        _source(value, name) if place < n_positional else f"{name}={_source(value, name)}"
        for place, (name, value) in enumerate(given.items())
    )
    data = given.get("data")
    return Call(function, arguments, Path(data).absolute() if isinstance(data, str | PathLike) else None)


def _source(value: Any, name: str) -> str:
    """An argument as Python source. Data stays out of it: anything that could hold rows becomes its name."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float | PathLike):
        return repr(str(value) if isinstance(value, PathLike) else value)
    if name in _LISTS_OF_NAMES and isinstance(value, Mapping):
        return f"{{{', '.join(f'{key!r}: {_source(item, name)}' for key, item in value.items())}}}"
    if name in _LISTS_OF_NAMES and isinstance(value, Collection):
        return f"[{', '.join(_source(item, name) for item in value)}]"
    return "X" if name == "formula" else name
