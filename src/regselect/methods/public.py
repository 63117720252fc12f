"""What makes a function public: its keywords are checked and shown, and its result remembers the call."""

import functools
import inspect
import os
import secrets
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar, get_args

import numpy as np

from regselect.errors import RegselectError, unknown
from regselect.methods.options import DEFAULTS, READ_OPTIONS
from regselect.methods.progress import compile_notice
from regselect.results.base import RecordedCall, Result

P = ParamSpec("P")
R = TypeVar("R", bound=Result)

_ARRAYS = {"X": "formula", "y": "data"}  # the first two parameters go by these names too
_LISTS_OF_NAMES = {"models", "criterion", "keep", "requires", "absorb", *READ_OPTIONS}


def public(function: Callable[P, R], *, random: bool = False) -> Callable[P, R]:
    """Check the keywords of a function whose last parameter is `**options: Unpack[...]`, and record each call.

    `help`, tab completion and the command line see those keywords in its signature.
    """
    signature = _spelled_out(inspect.signature(function))

    @functools.wraps(function)
    def checked(*args: Any, **keywords: Any) -> R:
        given = _by_name(function.__name__, signature, args, keywords)
        if random and given.get("seed") is None:
            given["seed"] = secrets.randbits(48)
        with compile_notice(given.get("progress") is not False):
            result = function(**given)  # type: ignore[call-arg]
        return replace(result, call=_record(function.__name__, given, len(args)))

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked


def public_and_seeded(function: Callable[P, R]) -> Callable[P, R]:
    """The same for a function that draws at random. Given no seed it gets one, so that the run can be repeated."""
    return public(function, random=True)


def source_of(data: Any) -> Path | None:
    """The file or folder that `data` names, if it names one."""
    return Path(os.path.expanduser(data)).absolute() if isinstance(data, str | PathLike) and data != "-" else None


def _spelled_out(signature: inspect.Signature) -> inspect.Signature:
    *own, rest = signature.parameters.values()
    (keywords,) = get_args(rest.annotation)
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in DEFAULTS.items()
        if name in keywords.__annotations__ and name not in signature.parameters
    ]
    return signature.replace(parameters=[*own, *shared])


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
        if name not in known and name in (*DEFAULTS, "treatment"):
            raise RegselectError(f"The option {name!r} does not apply to {function}.")
        if name not in known:
            raise unknown("option", spelling, known)
        given[name] = value
    return given


def _record(function: str, given: dict[str, Any], n_positional: int) -> RecordedCall:
    arguments = tuple(
        _source(value, name) if place < n_positional else f"{name}={_source(value, name)}"
        for place, (name, value) in enumerate(given.items())
    )
    return RecordedCall(function, arguments, source_of(given.get("data")))


def _source(value: Any, name: str) -> str:
    """An argument as Python source. Data stays out of it: anything that could hold rows becomes its name."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float | PathLike):
        return repr(str(value) if isinstance(value, PathLike) else value)
    if name in _LISTS_OF_NAMES and isinstance(value, Mapping):
        return f"{{{', '.join(f'{key!r}: {_source(item, name)}' for key, item in value.items())}}}"
    column_names = name == "cluster" and isinstance(value, list | tuple) and len(value) <= 2
    if column_names or (name in _LISTS_OF_NAMES and isinstance(value, Collection)):
        return f"[{', '.join(_source(item, name) for item in value)}]"
    return "X" if name == "formula" else name
