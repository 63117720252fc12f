"""From a syntax tree to a variable: every name is looked up, and whatever the language lacks is refused."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

from regselect.errors import RegselectError, unknown
from regselect.formula.functions import CONSTANTS, FUNCTIONS, TRUTHS, Kind, check_call, not_offered
from regselect.formula.functions.lags import Panel
from regselect.formula.spelling import quote, write
from regselect.formula.syntax import Call, Column, Constant, Name, Node, parse, too_deep
from regselect.limits import MAX_DEPTH

_IN_PYTHON = {"^": "**", "%%": "%", "%/%": "//", "{": "I"}
_TESTS = ("is.na", ".isna", ".isnull", ".notna", ".notnull", "==", "!=", ".isin")
_ZERO, _ONE = Constant(0.0), Constant(1.0)


class KnownColumns(Protocol):
    """What a formula needs to know of a table."""

    @property
    def columns(self) -> Collection[str]: ...

    def resolve(self, name: str) -> str: ...


@dataclass(frozen=True, slots=True)
class Variable:
    """A column, or an expression in columns. Two are equal if they differ only in spelling."""

    columns: tuple[str, ...]  # all that it reads
    code: str | None  # the expression in its standard spelling; None for a bare column
    name: str = field(compare=False)  # as typed
    tree: Node = field(compare=False, repr=False)
    spelling: str = field(default="", compare=False)
    panel: Panel = field(default=Panel(), compare=False)

    @classmethod
    def column(cls, name: str) -> Self:
        return cls((name,), None, name, Column(name))

    @classmethod
    def of(cls, tree: Node, name: str = "", spelling: str = "", panel: Panel = Panel()) -> Self:  # noqa: B008
        """The variable of a tree whose names have been looked up."""
        if isinstance(tree, Column):
            return cls.column(tree.name)
        code, panel = write(tree), panel if Kind.ACROSS_ROWS in _kinds(tree) else Panel()
        columns = dict.fromkeys([*columns_in(tree), *filter(None, panel)])
        return cls(tuple(columns), code, name or code, tree, spelling or code, panel)

    @property
    def is_column(self) -> bool:
        return self.code is None

    @property
    def text(self) -> str:
        """As a formula must have it: as typed, unless Python would read its operators otherwise."""
        return self.spelling or quote(self.name)

    @property
    def row_wise(self) -> bool:
        """Whether each row's value depends on that row alone, even when fitting."""
        return self.is_column or _kinds(self.tree) <= {Kind.ROW_WISE}

    @property
    def across_rows(self) -> bool:
        """Whether a row's value depends on other rows even after fitting."""
        return not self.is_column and Kind.ACROSS_ROWS in _kinds(self.tree)

    @property
    def base(self) -> "Variable | None":
        """What this is a square, cube or higher power of."""
        base = _base(self.tree)
        return Variable.of(base, panel=self.panel) if base else None

    def to_json(self) -> Any:
        if self.is_column:
            return self.name
        panel = {role: name for role, name in self.panel._asdict().items() if name}
        return {"name": self.name, "expression": self.text, "columns": list(self.columns), **panel}

    @staticmethod
    def from_json(saved: Any) -> "Variable":
        if isinstance(saved, str):
            return Variable.column(saved)
        name, text, columns = saved["name"], saved["expression"], saved["columns"]
        panel = Panel(*map(saved.get, Panel._fields))
        if not all(isinstance(item, str) for item in (name, text, *columns, *filter(None, panel))):
            raise TypeError("The name, expression and columns of a variable must be text.")
        variable = Binder(_SavedNames(columns), panel).variable(parse(text))
        return variable if variable.is_column else replace(variable, name=name, spelling=text)


class _SavedNames(NamedTuple):
    columns: Collection[str]

    def resolve(self, name: str) -> str:
        if name not in self.columns:
            raise unknown("column", name, self.columns)
        return name


class Binder:
    """Looks names up in a table and among the functions, and rewrites R's operators as Python's."""

    def __init__(self, table: KnownColumns, panel: Panel) -> None:
        self.table, self.panel = table, panel
        self.respelt = False  # whether Python would read the variable otherwise as it was typed

    @cached_property
    def columns(self) -> frozenset[str]:
        return frozenset(self.table.columns)

    def variable(self, node: Node) -> Variable:
        self.respelt = False
        tree, typed = self.bind(node), node.source if isinstance(node, Call) else getattr(node, "word", "")
        variable = Variable.of(tree, typed, "" if self.respelt else typed, self.panel)
        if not variable.is_column and not columns_in(tree):
            raise RegselectError(f"{variable.name!r} in the formula uses no column of the data. Remove it.")
        return variable

    def bind(self, node: Node, depth: int = 0) -> Node:
        if depth > MAX_DEPTH:
            raise too_deep()
        match node:
            case Name(word):
                return self._word(word)
            case Column(name) | Call("Q", [Constant(str(name))], []):
                return self._column(name)
            case Call("(", [inner], []):
                return self.bind(inner, depth + 1)
            case Call(function, args, keywords):
                bound = tuple([self.bind(arg, depth + 1) for arg in args])
                named = tuple([(key, self.bind(self._flag(value), depth + 1)) for key, value in keywords])
                return self._call(function, bound, named)
        return node

    def _column(self, name: str) -> Column:
        resolved = self.table.resolve(name)
        self.respelt |= resolved != name
        return Column(resolved)

    def _flag(self, node: Node) -> Node:
        """R's T and F, which count only as the value of a named argument."""
        is_flag = isinstance(node, Name) and node.word in ("T", "F") and node.word not in self.columns
        return Constant(node == Name("T")) if is_flag else node

    def _word(self, word: str) -> Node:
        if word in self.columns:
            self.respelt |= "." in word
            return Column(word)
        if word in CONSTANTS:
            return Constant(CONSTANTS[word])
        try:
            return self._column(word)
        except RegselectError as error:
            if member := self._member(word):
                return self._call(member[1], (member[0],), ())
            raise not_offered(word, otherwise=error) from None

    def _member(self, word: str) -> tuple[Column, str] | None:
        """`day.dt.month` as the column `day` and the member `.dt.month`."""
        parts = word.rsplit(".", 3)
        for n_owner in range(len(parts) - 1, 0, -1):
            with suppress(RegselectError):
                return self._column(".".join(parts[:n_owner])), "." + ".".join(parts[n_owner:])
        return None

    def _call(self, function: str, args: tuple[Node, ...], keywords: tuple[tuple[str, Node], ...]) -> Node:
        self.respelt |= function in {*_IN_PYTHON, "&", "|", "!", "~", "%in%"}
        function = _IN_PYTHON.get(function, function)
        match function, args:
            case "!" | "~", [operand]:
                return Call("==", (operand, _ZERO))
            case "&" | "|", _:
                return Call(function, tuple(arg if is_truth(arg) else Call("!=", (arg, _ZERO)) for arg in args))
            case "%in%", [left, right]:
                return Call(".isin", (left, Call("c", (right,)) if isinstance(right, Constant) else right))
            case "+" | "-", [first, *others] if all(map(is_truth, args)):  # NumPy would take the sum for "or"
                self.respelt = True
                return Call(function, (Call("*", (_ONE, first)), *others))
        if function not in FUNCTIONS:
            member = self._member(function)
            if member is None or member[1] not in FUNCTIONS:
                raise not_offered(member[1] if member else function)
            function, args = member[1], (member[0], *args)
        if function in ("diff", ".diff", ".shift"):  # R and pandas have their own names for k
            keywords = tuple(("k" if key in ("lag", "periods") else key, value) for key, value in keywords)
        check_call(function, len(args), [key for key, _ in keywords])
        if FUNCTIONS[function].kind is Kind.ACROSS_ROWS:  # one spelling for lag(x), lag(x, k=1) and x.shift(1)
            given = dict(zip(("x", "k"), args, strict=False)) | dict(keywords)
            return Call("diff" if "diff" in function else "lag", (given["x"], given.get("k", _ONE)))
        return Call(function, args, keywords)


def is_truth(node: Node) -> bool:
    return isinstance(node, Call) and node.function in TRUTHS


def walk(node: Node) -> Iterator[Node]:
    """A node and all below it, from left to right."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Call):
            pending += reversed([*node.args, *(value for _, value in node.keywords)])


def columns_in(tree: Node) -> list[str]:
    return [node.name for node in walk(tree) if isinstance(node, Column)]


def tested_values(variables: Iterable[Variable]) -> dict[str, set[str]]:
    """The columns that are only tested, for being missing or equal to constants; each with the texts among those."""
    nodes = [node for variable in variables for node in walk(variable.tree)]
    uses = Counter(node.name for node in nodes if isinstance(node, Column))
    texts: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        if isinstance(node, Call) and node.function in _TESTS and len(names := columns_in(node)) == 1:
            uses[names[0]] -= Column(names[0]) in node.args
            texts[names[0]] |= {str(part.value) for part in walk(node) if isinstance(part, Constant)}
    return {name: texts[name] for name, count in uses.items() if not count}


def current_columns(node: Node) -> set[str]:
    """The columns that are used outside any lag."""
    if not isinstance(node, Call):
        return set(columns_in(node))
    parts = [] if node.function == "lag" else [*node.args, *(value for _, value in node.keywords)]
    return set().union(*map(current_columns, parts))


def _kinds(tree: Node) -> set[Kind]:
    return {FUNCTIONS[node.function].kind_of(node) for node in walk(tree) if isinstance(node, Call)}


def _base(tree: Node) -> Node | None:
    match tree:
        case Call("I", [inner]):
            return _base(inner)
        case Call("np.square", [base]):
            return base
        case Call("*", [base, other]) if base == other:
            return base
        case Call("**" | "np.power", [base, Constant(float(power))]) if power >= 2 and power % 1 == 0:
            return base
    return None
