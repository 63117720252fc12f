"""Formula text to terms. formulaic finds the syntax tree; it is expanded here, where its size can be watched."""

from collections.abc import Iterable
from itertools import islice

from formulaic.errors import FormulaicError
from formulaic.parser import DefaultOperatorResolver
from formulaic.parser.algos import tokenize, tokens_to_ast
from formulaic.parser.types import ASTNode, Token

from regselect.data import Table
from regselect.errors import RegselectError
from regselect.formula.expressions import read_expression
from regselect.formula.terms import Formula, Term, Variable
from regselect.limits import MAX_TERMS

Terms = dict[frozenset[Variable], Term]  # an ordered set in which a:b is b:a

_OPERATORS = DefaultOperatorResolver()


def parse_formula(text: str, table: Table, candidates: Iterable[str]) -> Formula:
    """Expand a formula. `.` stands for the candidates that the response does not use."""
    tree = _syntax_tree(text)
    if not (isinstance(tree, ASTNode) and tree.operator.symbol == "~" and tree.operator.arity == 2):
        raise RegselectError(f"The formula {text!r} names no response. Write it as 'y ~ x1 + x2', or 'y ~ .'.")
    left, right = tree.args
    if not isinstance(left, Token) or left.kind is Token.Kind.VALUE:
        raise RegselectError(f"The left of {text!r} must be one response. Put arithmetic inside I(), as in I(a + b).")
    response = _variable(left, table)

    expansion = _Expansion(table, [name for name in candidates if name not in response.columns])
    terms = expansion.expand(right)
    if any(response in term for term in terms):
        raise RegselectError(f"The response {response.name!r} is on both sides of the formula. Remove it on the right.")
    implied = frozenset(expansion.dot).difference(expansion.named)
    return Formula(response, tuple(terms.values()), expansion.intercept, implied)


def parse_terms(text: str, table: Table) -> list[frozenset[Variable]]:
    """The terms in a right-hand side."""
    return list(_Expansion(table, []).expand(_syntax_tree(text)))


def _syntax_tree(text: str) -> ASTNode | Token:
    try:
        tree = tokens_to_ast(tokenize(text), _OPERATORS)
    except FormulaicError as error:
        cause = str(error).splitlines()[0].replace("insuffient", "insufficient")
        hint = " Put back-ticks around a name with spaces or signs in it." * ("insufficient" not in cause)
        raise RegselectError(f"Cannot read the formula {text!r}. {cause}{hint}") from None
    if tree is None:
        raise RegselectError("The formula is empty. Write it as 'y ~ x1 + x2', or 'y ~ .'.")
    return tree


def _variable(token: Token, table: Table) -> Variable:
    if token.kind is Token.Kind.NAME:
        return Variable.column(table.resolve(token.token))
    braced = (token.source or "").startswith("{", token.source_start)
    return read_expression(token.token, f"{{{token.token}}}" if braced else token.token, table)


class _Expansion:
    """Applies Wilkinson's operators to ordered sets of terms."""

    def __init__(self, table: Table, dot: list[str]) -> None:
        self.table, self.dot = table, dot
        self.intercept = True
        self.named: set[str] = set()  # columns that the formula asks for by name

    def expand(self, node: ASTNode | Token, adding: bool = True) -> Terms:
        """The terms of a node. `adding` is false under a minus sign."""
        summands = []
        while isinstance(node, ASTNode) and node.operator.symbol in "+-" and node.operator.arity == 2:
            sign, (node, right) = node.operator.symbol, node.args  # a loop, since a sum can have thousands of terms
            summands.append((sign, right))
        terms = self._leaf(node, adding) if isinstance(node, Token) else self._operation(node, adding)
        for sign, right in reversed(summands):
            if sign == "+":
                _extend(terms, self.expand(right, adding).values())
            else:
                for term in self.expand(right, not adding):
                    terms.pop(term, None)
        return terms

    def _leaf(self, token: Token, adding: bool) -> Terms:
        if token.kind is not Token.Kind.VALUE:
            variable = _variable(token, self.table)
            if adding and variable.code is None:
                self.named.add(variable.name)
            return _extend({}, [(variable,)])
        if token.token == ".":
            return _extend({}, ((Variable.column(name),) for name in self.dot))
        if token.token not in {"0", "1"}:
            raise RegselectError(
                f"{token.token} is not a term. Put arithmetic inside I(), and back-ticks around a column's name."
            )
        self.intercept = (token.token == "1") == adding
        return {}

    def _operation(self, node: ASTNode, adding: bool) -> Terms:
        match node.operator.symbol, *node.args:
            case "+", operand:
                return self.expand(operand, adding)
            case "-", operand:
                self.expand(operand, not adding)
                return {}
            case "**" | "^", base, exponent:
                return self._power(base, exponent, adding)
            case ":", left, right:
                return _extend({}, _products(self._operand(left, adding), self._operand(right, adding)))
            case "*", left, right:
                first, second = self._operand(left, adding), self._operand(right, adding)
                return _extend(first | second, _products(first, second))
            case ("/", outer, inner) | ("in", inner, outer):
                groups = self._operand(outer, adding)
                whole = _extend({}, [tuple(dict.fromkeys(variable for term in groups.values() for variable in term))])
                nested = _products(whole, self._operand(inner, adding))
                return _extend(groups if node.operator.symbol == "/" else {}, nested)
        raise RegselectError(f"The operator {node.operator.symbol!r} has no meaning here. Join terms with +, : or *.")

    def _operand(self, node: ASTNode | Token, adding: bool) -> Terms:
        terms = self.expand(node, adding)
        if not terms:
            raise RegselectError("One side of a product in the formula has no term. Put arithmetic inside I().")
        return terms

    def _power(self, base: ASTNode | Token, exponent: ASTNode | Token, adding: bool) -> Terms:
        if not (isinstance(exponent, Token) and exponent.token.isdecimal() and int(exponent.token) > 0):
            raise RegselectError("A power of terms must be a positive whole number. Put arithmetic inside I().")
        factors = self._operand(base, adding)
        if isinstance(base, Token) and base.kind is not Token.Kind.VALUE:
            power = f"{next(iter(factors.values()))[0].text}^{exponent.token}"
            raise RegselectError(f"In a formula, {power} crosses a term with itself. For the power, write I({power}).")
        terms, newest = dict(factors), factors
        for _ in range(min(int(exponent.token), len(factors)) - 1):
            n_older = len(terms)
            newest = dict(islice(_extend(terms, _products(newest, factors)).items(), n_older, None))
        return terms


def _products(first: Terms, second: Terms) -> Iterable[Term]:
    if len(first) * len(second) > 20 * MAX_TERMS:
        raise _too_many()
    return (tuple(dict.fromkeys(a + b)) for a in first.values() for b in second.values())


def _extend(terms: Terms, more: Iterable[Term]) -> Terms:
    for term in more:
        terms.setdefault(frozenset(term), term)
        if len(terms) > MAX_TERMS:
            raise _too_many()
    return terms


def _too_many() -> RegselectError:
    return RegselectError(
        f"The formula expands past the limit of {MAX_TERMS:,} terms. Cross fewer columns, or to a lower order."
    )
