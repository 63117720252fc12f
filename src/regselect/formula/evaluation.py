"""Computing the Python inside a formula. A truth counts as 0 or 1, and is missing where what it rests on is."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache, reduce
from types import CodeType
from typing import Any

import numpy as np
import pandas as pd

from regselect.errors import RegselectError
from regselect.formula.terms import Variable
from regselect.formula.transforms import NAMESPACE, Learner, Lesson, ifelse, numbers

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
}


def compute(variable: Variable, columns: Mapping[str, Any], learned: dict[int, Any], counted: np.ndarray | None) -> Any:
    """The value of an expression. What it learns from these rows goes into `learned`, unless it is there already."""

    def call(number: int, function: Any, /, *args: Any, **options: Any) -> Any:
        if isinstance(function, Learner):
            return function.apply(Lesson(counted, learned.setdefault(number, {})), *args, **options)
        if number in learned:
            return learned[number]
        result = (ifelse if function is np.where else function)(*args, **options)
        if isinstance(result, float | int | np.number):
            learned[number] = result  # a summary such as x.mean() keeps its value on new data
        return result

    scope = {"__builtins__": {}, "_call": call, "_operate": _operate, "Q": lambda name: pd.Series(columns[name])}
    try:
        with np.errstate(all="ignore"):
            return eval(_compiled(variable.code), NAMESPACE | scope)
    except (RegselectError, MemoryError):
        raise
    except Exception as error:
        text = [name for name in variable.columns if isinstance(columns[name], pd.Categorical)]
        hint = f" Column {text[0]!r} is a factor, not a number." if text else ""
        raise RegselectError(f"Cannot compute {variable.name!r}: {str(error).rstrip('.')}.{hint}") from error


def _operate(kind: str, first: Any, *others: Any) -> Any:
    """An operator, by the name of its node, on columns."""
    match kind:
        case "Number":
            return pd.Series(numbers(first)) if pd.api.types.is_bool_dtype(first) and np.ndim(first) == 1 else first
        case "Not":
            return ~_truth(first)
        case "And" | "Or":
            return reduce(operator.and_ if kind == "And" else operator.or_, map(_truth, [first, *others]))
        case "In":
            truth, missing = first.isin(others[0]), first.isna()
        case _:
            truth, missing = _COMPARISONS[kind](first, others[0]), pd.isna(first) | pd.isna(others[0])
    return pd.Series(truth, dtype="boolean").mask(missing) if np.any(missing) else truth


def _truth(values: Any) -> Any:
    return _operate("NotEq", pd.Series(numbers(values)), 0) if np.ndim(values) else np.bool_(values)


def _operation(kind: str, *operands: ast.expr) -> ast.expr:
    return ast.Call(ast.Name("_operate", ast.Load()), [ast.Constant(kind), *operands], [])


class _Instrument(ast.NodeTransformer):
    """Sends each call, numbered, through `_call`, and whatever makes or uses a truth through `_operate`."""

    calls = 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Lambda):
            return node  # it runs once a row, so none of its values is a summary
        match self.generic_visit(node):
            case ast.Call(function, args, keywords):
                self.calls += 1
                return ast.Call(ast.Name("_call", ast.Load()), [ast.Constant(self.calls), function, *args], keywords)
            case ast.Compare(left, [test], [right]) if type(test).__name__ in (*_COMPARISONS, "In"):
                return _operation(type(test).__name__, left, right)
            case ast.BoolOp(connective, operands):
                return _operation(type(connective).__name__, *operands)
            case ast.UnaryOp(ast.Not(), operand):
                return _operation("Not", operand)
            case ast.UnaryOp(sign, operand):
                return ast.UnaryOp(sign, _operation("Number", operand))
            case ast.BinOp(left, arithmetic, right):
                return ast.BinOp(_operation("Number", left), arithmetic, _operation("Number", right))
        return node


@lru_cache(maxsize=1024)
def _compiled(code: str) -> CodeType:
    return compile(ast.fix_missing_locations(_Instrument().visit(ast.parse(code, mode="eval"))), "<formula>", "eval")
