"""Formula text to a syntax tree. Terms and the expressions inside them share one grammar, with R's precedence."""

import re
from dataclasses import dataclass

from regselect.errors import RegselectError
from regselect.limits import MAX_DEPTH


@dataclass(frozen=True, slots=True)
class Name:
    """A word that is yet to be looked up. It may end in members, as `day.dt.month` does."""

    word: str


@dataclass(frozen=True, slots=True)
class Column:
    name: str


@dataclass(frozen=True, slots=True)
class Constant:
    value: float | str | bool | None


@dataclass(frozen=True, slots=True)
class Call:
    """A function, an operator, a bracket, or a member such as `.mean`, whose first argument is its owner."""

    function: str
    args: tuple["Node", ...]
    keywords: tuple[tuple[str, "Node"], ...] = ()
    source: str = ""  # as typed, unless it is an operator


Node = Name | Column | Constant | Call


COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_INFIX = (("~",), ("|",), ("&",), (), COMPARISONS, ("+", "-"), ("*", "/", "%", "//"), ("%in%", "%%", "%/%"), (":",))
PRECEDENCE = {symbol: level for level, symbols in enumerate(_INFIX, 1) for symbol in symbols} | {"^": 11, "**": 11}
PREFIX = {"~": 4, "!": 4, "+": 10, "-": 10}
_SYNONYMS = {"&&": "&", "and": "&", "||": "|", "or": "|"}

_LETTER = r"(?:[\w.]|[^\x00-\x7f\s])"
_TOKEN = re.compile(
    rf"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!{_LETTER}))
    | (?P<word>{_LETTER}+)
    | (?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | (?P<column>`[^`]*`)
    | (?P<symbol>%in%|%/?%|\*\*|//|&&|\|\||[=!<>]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"""\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[nrt\\'"])""")


def parse(text: str) -> Node:
    """The tree of some text. Nothing is looked up."""
    if not text.strip():
        raise RegselectError("The formula is empty. Write it as 'y ~ x1 + x2', or 'y ~ .'.")
    parser = _Parser(text)
    tree = parser.expression()
    parser.expect("")
    return tree


def too_deep() -> RegselectError:
    return RegselectError("The formula is nested too deeply. Compute its longest part as a column.")


class _Parser:
    """A Pratt parser. `token` is the next token, and is empty at the end of the text."""

    def __init__(self, text: str) -> None:
        self.text, self.matches = text, _TOKEN.finditer(text)
        self.token, self.start, self.depth = "", 0, 0
        self.advance()

    def advance(self) -> str:
        taken, match = self.token, next(self.matches, None)
        self.end = self.start + len(taken)
        self.kind = match.lastgroup if match else None
        self.token, self.start = (match[0], match.start()) if match else ("", len(self.text))
        return taken

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected()
        self.advance()

    def unexpected(self) -> RegselectError:
        so_far = self.text[max(0, self.start - 60) : self.start + len(self.token)]
        if not self.token:
            return RegselectError(f"Cannot read the formula: {so_far!r} ends too soon. Complete it.")
        return RegselectError(
            f"Cannot read the formula at {self.token!r} in {so_far!r}. Put back-ticks around a name with spaces or "
            "signs in it. For what formulas do not offer, compute the column first."
        )

    def expression(self, above: int = 0) -> Node:
        """The longest expression whose operators bind more tightly than `above`."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise too_deep()
        if self.token in PREFIX:
            symbol = self.advance()
            left: Node = Call(symbol, (self.expression(PREFIX[symbol]),))
        else:
            left = self.operand()
        while (level := PRECEDENCE.get(symbol := _SYNONYMS.get(self.token, self.token), 0)) > above:
            if symbol in COMPARISONS and isinstance(left, Call) and left.function in COMPARISONS:
                raise RegselectError("Comparisons cannot be chained. Join them with &, as in 0 < x & x < 1.")
            self.advance()
            left = Call(symbol, (left, self.expression(level - 1 if symbol in ("^", "**") else level)))
        self.depth -= 1
        return left

    def operand(self) -> Node:
        start = self.start
        node = self.atom()
        while self.kind == "word" and self.token.startswith(".") and self.start == self.end:
            node = self.call(self.advance(), (node,), start)
        return node

    def atom(self) -> Node:
        start, kind = self.start, self.kind
        if kind in (None, "symbol") and self.token not in ("(", "{", "["):
            raise self.unexpected()
        token = self.advance()
        if kind == "word":
            return self.call(token, (), start) if self.token == "(" else Name(token)
        if kind == "column":
            return Column(token[1:-1])
        if kind != "symbol":
            return Constant(float(token) if kind == "number" else _ESCAPE.sub(_unescape, token[1:-1]))
        args, keywords = self.arguments({"(": ")", "{": "}", "[": "]"}[token])
        function = "c" if token == "[" or (token == "(" and len(args) + len(keywords) != 1) else token
        return Call(function, args, keywords, self.text[start : self.end])

    def call(self, function: str, owner: tuple[Node, ...], start: int) -> Call:
        args: tuple[Node, ...] = ()
        keywords: tuple[tuple[str, Node], ...] = ()
        if self.token == "(":
            self.advance()
            args, keywords = self.arguments(")")
        return Call(function, owner + args, keywords, self.text[start : self.end])

    def arguments(self, closing: str) -> tuple[tuple[Node, ...], tuple[tuple[str, Node], ...]]:
        args, keywords = [], {}
        while self.token != closing:
            node = self.expression()
            if self.token == "=" and isinstance(node, Name) and node.word not in keywords:
                self.advance()
                keywords[node.word] = self.expression()
            else:
                args.append(node)
            if self.token != closing:
                self.expect(",")
        self.advance()
        return tuple(args), tuple(keywords.items())


def _unescape(match: re.Match[str]) -> str:
    return match[0].encode().decode("unicode_escape")
