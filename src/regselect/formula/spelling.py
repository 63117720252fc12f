"""Names and expressions as formula text."""

import math
import re
import unicodedata
from keyword import iskeyword

from regselect.formula.functions import FUNCTIONS
from regselect.formula.syntax import COMPARISONS, PRECEDENCE, PREFIX, Call, Column, Constant, Node


def quote(name: str, *, backticks: bool = True) -> str:
    """A column's name as formula text that can only look that column up."""
    if re.fullmatch(r"[^\W\d]\w*", name) and not iskeyword(name):
        return name
    if backticks and re.fullmatch(r"[^`\\]+", name) and all(map(_is_visible, name)):
        return f"`{name}`"
    return f"Q({_string(name)})"


def _string(text: str) -> str:
    """Text in quotes. Only quotes, backslashes and control characters are escaped."""
    escaped = (char if _is_visible(char) and char != "\\" else repr(char)[1:-1] for char in text)
    return "'" + "".join(escaped).replace("'", "\\'") + "'"


def _is_visible(char: str) -> bool:
    """Spaces of any width count, and so do the joiners that Persian and Indic words need."""
    return char.isprintable() or unicodedata.category(char) == "Zs" or char in "\u200c\u200d"


def write(node: Node, above: int = 0) -> str:
    """A bound tree as text whose operators mean the same here and in Python."""
    match node:
        case Column(name):
            return quote(name, backticks=False)
        case Constant(str(text)):
            return _string(text)
        case Constant(float(number)):
            return repr(number).removesuffix(".0") if math.isfinite(number) else f"np.{number}"
        case Constant(other):
            return str(other)
        case Call(symbol, [operand]) if symbol in PREFIX:
            level = PREFIX[symbol]
            text = symbol + write(operand, level)
        case Call("**", [left, right]):
            level = PRECEDENCE["**"]
            text = f"{write(left, level)}**{write(right, level - 1)}"
        case Call(symbol, [left, right]) if symbol in ("&", "|", *COMPARISONS):  # R and Python rank these differently
            level = PRECEDENCE["=="]
            text = f"{write(left, level)} {symbol} {write(right, level)}"
        case Call(symbol, [left, right]) if symbol in PRECEDENCE:
            level = PRECEDENCE[symbol]
            text = f"{write(left, level - 1)} {symbol} {write(right, level)}"
        case Call():
            return _write_call(node)
    return text if level > above else f"({text})"


def _write_call(call: Call) -> str:
    function, args = call.function, call.args
    if function.startswith("."):
        owner, args = write(args[0], PRECEDENCE["**"]), args[1:]
        function = (f"({owner})" if isinstance(call.args[0], Constant) else owner) + function
    listed = ", ".join([*map(write, args), *[f"{key}={write(value)}" for key, value in call.keywords]])
    if function == "c":
        return f"[{listed}]"
    return function if FUNCTIONS[call.function].is_attribute else f"{function}({listed})"
