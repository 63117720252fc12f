"""Formula text to terms, by Wilkinson's operators."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice, pairwise

from regselect.errors import RegselectError
from regselect.formula.evaluation import constant_value
from regselect.formula.expressions import Binder, KnownColumns, Variable
from regselect.formula.functions.lags import Panel
from regselect.formula.functions.values import whole
from regselect.formula.spelling import write
from regselect.formula.syntax import (
    COMPARISONS,
    PRECEDENCE,
    Call,
    Column,
    Constant,
    Name,
    Node,
    parse,
    too_deep,
)
from regselect.formula.terms import Formula, Term
from regselect.limits import MAX_DEPTH, MAX_TERMS

TermSet = dict[frozenset[Variable], Term]  # an ordered set in which a:b is b:a

_CROSSING = ("+", "-", "*", "/", ":", "^", "**", "%in%", "(")
_LOGIC = ("&", "!", "%%", "%/%", *COMPARISONS)  # in brackets these make a variable, as in x * (g == "b")


def parse_formula(
    text: str, table: KnownColumns, candidates: Iterable[str], *, unit: str | None = None, time: str | None = None
) -> Formula:
    """Expand a formula. `.` stands for the candidates that play no other part. Lags go by `unit` and `time`."""
    tree, binder = parse(text), Binder(table, Panel(unit, time))
    if not (isinstance(tree, Call) and tree.function == "~" and len(tree.args) == 2):
        raise RegselectError(f"The formula {text!r} names no response. Write it as 'y ~ x1 + x2', or 'y ~ .'.")
    left, right = tree.args
    responses = _responses(left, binder)
    absorbed: tuple[Term, ...] = ()
    if isinstance(right, Call) and right.function == "|":
        absorbed, right = _absorbed(right.args[1], binder), right.args[0]

    taken = {unit, time, *(name for v in responses for name in v.columns)}
    taken.update(name for term in absorbed for variable in term for name in variable.columns)
    expansion = _Expansion(binder, [name for name in candidates if name not in taken])
    terms = expansion.expand(right)
    for response in responses:
        if any(response in term for term in terms):
            raise RegselectError(
                f"The response {response.name!r} is on both sides of the formula. Remove it on the right."
            )
    return Formula(
        responses[0],
        tuple(terms.values()),
        expansion.intercept,
        frozenset(expansion.dot).difference(expansion.named),
        tuple(dict.fromkeys(expansion.offsets)),
        responses[1] if responses[1:] else None,
        absorbed,
        expansion.previous_lag,
    )


def parse_terms(
    text: str, table: KnownColumns, *, unit: str | None = None, time: str | None = None
) -> list[frozenset[Variable]]:
    """The terms in a right-hand side, or in a column's name."""
    return list(_Expansion(Binder(table, Panel(unit, time)), []).expand(_name_or_tree(text, table)))


def parse_absorbed(texts: Iterable[str], table: KnownColumns) -> tuple[Term, ...]:
    """Absorbed factors, each given as a column's name or as formula text."""
    binder = Binder(table, Panel())
    terms = (term for text in texts for term in _absorbed(_name_or_tree(text, table), binder))
    return tuple(_extend({}, terms).values())


def _name_or_tree(text: str, table: KnownColumns) -> Node:
    """Where an option names terms, a column's name needs no quoting."""
    with suppress(RegselectError):
        return Column(table.resolve(text))
    return parse(text)


def _responses(node: Node, binder: Binder) -> list[Variable]:
    match node:
        case Call("(", [inner], []):
            return _responses(inner, binder)
        case Call("cbind", [successes, failures], []):
            return [binder.variable(successes), binder.variable(failures)]
        case Call(function) if function in _LOGIC:
            return [binder.variable(Call("I", (node,)))]
        case Constant() | Name(".") | Call("cbind" | "|" | "~"):
            pass
        case _ if not (isinstance(node, Call) and node.function in PRECEDENCE):
            return [binder.variable(node)]
    raise RegselectError(
        "The left of the formula must be one response, or cbind(successes, failures), and there must be one ~. "
        "Put arithmetic inside I(), as in I(a + b)."
    )


def _absorbed(node: Node, binder: Binder) -> tuple[Term, ...]:
    def bare(variable: Variable) -> Variable:
        match variable.tree:
            case Call("C" | "factor" | "as.factor", [Column(name)], []):
                return Variable.column(name)
        return variable

    expansion = _Expansion(binder, [])
    terms = _extend({}, (tuple(dict.fromkeys(map(bare, term))) for term in expansion.expand(node).values()))
    if not terms or expansion.offsets or not expansion.intercept:
        raise RegselectError("Only factors can be absorbed, as in 'y ~ x | firm + year'. Put all else before the |.")
    return tuple(terms.values())


class _Expansion:
    """Applies the operators to ordered sets of terms."""

    def __init__(self, binder: Binder, dot: list[str]) -> None:
        self.binder, self.dot = binder, dot
        self.intercept, self.depth = True, 0
        self.named: set[str] = set()  # columns that the formula asks for by name
        self.offsets: list[Variable] = []
        self.previous_lag: dict[Variable, Variable] = {}

    def expand(self, node: Node, adding: bool = True) -> TermSet:
        """The terms of a node. `adding` is false under a minus sign."""
        summands = []
        while isinstance(node, Call) and node.function in ("+", "-") and len(node.args) == 2:
            sign, (node, right) = node.function, node.args  # a loop, since a sum can have thousands of terms
            summands.append((sign, right))
        is_operator = isinstance(node, Call) and node.function in _CROSSING
        terms = self._operation(node, adding) if is_operator else self._leaf(node, adding)
        for sign, right in reversed(summands):
            if sign == "+":
                _extend(terms, self.expand(right, adding).values())
            else:
                for term in self.expand(right, not adding):
                    terms.pop(term, None)
        return terms

    def _leaf(self, node: Node, adding: bool) -> TermSet:
        match node:
            case Name("."):
                return _extend({}, ((Variable.column(name),) for name in self.dot))
            case Constant(0.0 | 1.0):
                self.intercept = bool(node.value) == adding
                return {}
            case Constant():
                raise RegselectError(
                    f"{write(node)} is not a term. Put arithmetic inside I(), and back-ticks around a column's name."
                )
            case Call("offset", [inner], []) if adding:
                self.offsets.append(self.binder.variable(inner))
                return {}
            case Call(symbol) if symbol in PRECEDENCE or symbol == "!":
                raise RegselectError(
                    f"The operator {symbol!r} has no meaning between terms. Join terms with +, : or *, "
                    "and put arithmetic and logic inside I()."
                )
        variables = self._lags(self.binder.variable(node))
        if adding:
            self.named.update(variable.name for variable in variables if variable.is_column)
        return _extend({}, zip(variables))

    def _lags(self, variable: Variable) -> list[Variable]:
        """A variable for each lag of lag(x, 0:4). Any other variable stands for itself."""
        match variable.tree:
            case Call("lag", [x, Call(":" | "c") as orders]):
                itself = Call("I", (x,)) if isinstance(x, Call) and x.function in PRECEDENCE else x
                trees = [Call("lag", (x, Constant(float(k)))) if k else itself for k in _lag_orders(variable, orders)]
                lags = [Variable.of(tree, panel=variable.panel) for tree in trees]
                self.previous_lag.update((later, earlier) for earlier, later in pairwise(lags))
                return lags
        return [variable]

    def _operation(self, node: Node, adding: bool) -> TermSet:
        match node:
            case Call("(", [Call(symbol) as inner]) if symbol in _LOGIC:
                return self._leaf(Call("I", (inner,), source=f"I{node.source}"), adding)
            case Call("+" | "(", [operand]):
                return self.expand(operand, adding)
            case Call("-", [operand]):
                self.expand(operand, not adding)
                return {}
            case Call("**" | "^", [base, exponent]):
                return self._power(base, exponent, adding)
            case Call(":", [left, right]):
                return _extend({}, _products(self._operand(left, adding), self._operand(right, adding)))
            case Call("*", [left, right]):
                first, second = self._operand(left, adding), self._operand(right, adding)
                return _extend(first | second, _products(first, second))
            case Call("/", [outer, inner]) | Call("%in%", [inner, outer]):
                groups = self._operand(outer, adding)
                joint = _extend({}, [tuple(dict.fromkeys(variable for term in groups.values() for variable in term))])
                nested = _products(joint, self._operand(inner, adding))
                return _extend(groups if node.function == "/" else {}, nested)
        raise RegselectError("Only a function takes named arguments. For a comparison write ==.")

    def _operand(self, node: Node, adding: bool) -> TermSet:
        n_offsets, self.depth = len(self.offsets), self.depth + 1
        if self.depth > MAX_DEPTH:
            raise too_deep()
        terms = self.expand(node, adding)
        self.depth -= 1
        if len(self.offsets) > n_offsets:
            raise RegselectError("An offset cannot be part of a product. Add it as a term of its own.")
        if not terms:
            raise RegselectError("One side of a product in the formula has no term. Put arithmetic inside I().")
        return terms

    def _power(self, base: Node, exponent: Node, adding: bool) -> TermSet:
        order = exponent.value if isinstance(exponent, Constant) else None
        if not (isinstance(order, float) and order.is_integer() and order > 0):
            raise RegselectError("A power of terms must be a positive whole number. Put arithmetic inside I().")
        factors = self._operand(base, adding)
        if len(factors) == 1 and base != Name(".") and not (isinstance(base, Call) and base.function == "("):
            power = f"{next(iter(factors.values()))[0].text}^{int(order)}"
            raise RegselectError(f"In a formula, {power} crosses a term with itself. For the power, write I({power}).")
        terms, newest = dict(factors), factors
        for _ in range(min(int(order), len(factors)) - 1):
            n_older = len(terms)
            newest = dict(islice(_extend(terms, _products(newest, factors)).items(), n_older, None))
        return terms


def _lag_orders(variable: Variable, orders: Node) -> list[int]:
    values = constant_value(variable, orders)
    if not values or min(lags := {whole(k, "Each lag", -MAX_TERMS, MAX_TERMS) for k in values}) < 0:
        raise RegselectError(f"{variable.name!r} needs lags from 0 upwards, as in lag(x, 0:4).")
    return sorted(lags)


def _products(first: TermSet, second: TermSet) -> Iterable[Term]:
    if len(first) * len(second) > 20 * MAX_TERMS:
        raise _too_many()
    return (tuple(dict.fromkeys(a + b)) for a in first.values() for b in second.values())


def _extend(terms: TermSet, more: Iterable[Term]) -> TermSet:
    for term in more:
        terms.setdefault(frozenset(term), term)
        if len(terms) > MAX_TERMS:
            raise _too_many()
    return terms


def _too_many() -> RegselectError:
    return RegselectError(
        f"The formula expands past the limit of {MAX_TERMS:,} terms. Cross fewer columns, or to a lower order."
    )
