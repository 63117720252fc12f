"""From the values of a transformed response back to those of its column."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regselect.formula.evaluation import constant_value
from regselect.formula.expressions import Variable, current_columns
from regselect.formula.syntax import Call, Column, Node

Function = Callable[[Any], Any]

_MONOTONE: dict[str, tuple[Function, Function]] = {  # each function's inverse, and its derivative
    "I": (np.positive, np.ones_like),
    "+": (np.positive, np.ones_like),
    "-": (np.negative, np.ones_like),
    "log": (np.exp, np.reciprocal),
    "log2": (np.exp2, lambda y: 1 / (y * np.log(2))),
    "log10": (lambda z: 10**z, lambda y: 1 / (y * np.log(10))),
    "log1p": (np.expm1, lambda y: 1 / (1 + y)),
    "exp": (np.log, np.exp),
    "expm1": (np.log1p, np.exp),
    "sqrt": (lambda z: np.where(z < 0, np.nan, z**2), lambda y: 0.5 / np.sqrt(y)),
    "cbrt": (lambda z: z**3, lambda y: 1 / (3 * np.cbrt(y) ** 2)),
    "reciprocal": (np.reciprocal, lambda y: 1 / y**2),
    "asinh": (np.sinh, lambda y: 1 / np.hypot(1, y)),
    "atanh": (np.tanh, lambda y: 1 / (1 - y**2)),
    "asin": (np.sin, lambda y: 1 / np.sqrt(1 - y**2)),
}


class Untransformed(NamedTuple):
    column: str
    values: np.ndarray
    log_derivative: np.ndarray  # log |d response / d column| in each row; their sum is the log of the Jacobian


def untransform(response: Variable, values: np.ndarray) -> Untransformed | None:
    """The column behind a response's values, if the response is a known one-to-one function of that column alone."""
    return solve(response.tree, values, response.columns[0], partial(constant_value, response))


def solve(node: Node, z: np.ndarray, column: str, value_of: Callable[[Node], Any]) -> Untransformed | None:
    """The values of a column at which an expression is z. `value_of` gives its other parts, or None if it cannot."""
    log_derivative = np.zeros(len(z))
    with np.errstate(all="ignore"):
        while node != Column(column):
            if not (isinstance(node, Call) and (step := _outermost(node, column, value_of))):
                return None
            node, inverse, derivative = step
            z = inverse(z)
            log_derivative = log_derivative + np.log(abs(derivative(z)))
    return Untransformed(column, z, log_derivative)


def _outermost(call: Call, column: str, value_of: Callable[[Node], Any]) -> tuple[Node, Function, Function] | None:
    """The argument that holds the column, and the inverse and the derivative of the call as a function of it."""
    name, args = call.function.removeprefix("np.").replace("arc", "a"), call.args
    if name == "log" and [key for key, _ in call.keywords] == ["base"]:
        args += (call.keywords[0][1],)
    elif name == "diff":
        name, args = "-", (args[0], Call("lag", args))
    if len(args) == 1 and name in _MONOTONE:
        return args[0], *_MONOTONE[name]
    holds = [column in current_columns(arg) for arg in args]
    if holds not in ([True, False], [False, True]) or (other := value_of(args[holds.index(False)])) is None:
        return None
    inner, is_first = args[holds.index(True)], holds[0]
    match name:
        case "+":
            return inner, lambda z: z - other, np.ones_like
        case "-":
            return inner, lambda z: z + other if is_first else other - z, np.ones_like
        case "*" if np.any(other):
            return inner, lambda z: z / other, lambda y: other
        case "/" if is_first:
            return inner, lambda z: z * other, lambda y: 1 / np.float64(other)
        case "/" if np.any(other):
            return inner, lambda z: other / z, lambda y: other / y**2
        case "log" if is_first:
            return inner, lambda z: other**z, lambda y: 1 / (y * np.log(other))
        case "**" | "power" if is_first and np.ndim(other) == 0 and other % 2 != 0:  # an even power loses the sign
            return inner, lambda z: np.sign(z) * abs(z) ** (1 / other), lambda y: other * y ** (other - 1)
    return None
