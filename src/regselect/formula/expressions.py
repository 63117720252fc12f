"""Reading the Python inside a formula. Nothing here runs it."""

import ast
import re

import numpy as np

from regselect.data import Table
from regselect.errors import RegselectError, unknown
from regselect.formula.terms import Variable
from regselect.formula.transforms import FACTOR_MAKERS, NAMESPACE, ROW_WISE

_WORDS = re.compile(
    r"""(?P<string>"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')
    | `(?P<quoted>[^`]*)`
    | (?<![\w.])(?P<word>[^\W\d][\w.]*+)(?P<not_a_column>\s*(?:\(|=(?!=)))?
    | \^ | &&? | \|\|? | ~ | !(?!=) | %in% | %%""",
    re.VERBOSE,
)
_AS_PYTHON = {  # as words, the logical operators bind less tightly than comparisons, as they do in R
    "^": "**",
    "%%": "%",
    "%in%": " in ",
    "as.factor(": "factor(",
    "&": " and ",
    "&&": " and ",
    "|": " or ",
    "||": " or ",
    "!": " not ",
    "~": " not ",
}
_NOT_OFFERED = {
    "offset": "Subtract it from the response, as in I(y - z) ~ x.",
    "ns": "For a natural spline use cr(x, df=4, constraints='center').",
}


def read_expression(source: str, name: str, table: Table) -> Variable:
    """The variable that some Python stands for. Nothing is run."""

    def as_python(match: re.Match[str]) -> str:
        if match["quoted"] is not None:
            return f"Q({match['quoted']!r})"
        if match["word"] in table.columns and not match["not_a_column"]:
            return f"Q({match['word']!r})"
        return _AS_PYTHON.get(match[0], match[0])

    try:
        tree = ast.parse(_WORDS.sub(as_python, source).strip(), mode="eval").body
    except SyntaxError as error:
        raise RegselectError(f"Cannot read {name!r} in the formula: {error.msg}.") from None
    bound = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    variable = _variable(_Resolver(table, bound).visit(tree), name)
    if not variable.columns:
        raise RegselectError(f"{name!r} in the formula uses no column of the data. Remove it.")
    return variable


class _Resolver(ast.NodeTransformer):
    """Turns every mention of a column into Q("its exact name"), and refuses names that mean nothing."""

    def __init__(self, table: Table, bound: set[str]) -> None:
        self.table, self.known = table, NAMESPACE.keys() | bound

    def lookup(self, name: str) -> ast.Call:
        return ast.Call(ast.Name("Q", ast.Load()), [ast.Constant(self.table.resolve(name))], [])

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return node if node.id in self.known else self.lookup(node.id)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if (column := _column(node)) is not None:
            return self.lookup(column)
        if isinstance(node.func, ast.Name) and node.func.id not in self.known:
            if advice := _NOT_OFFERED.get(node.func.id):
                raise RegselectError(f"{node.func.id}() is not offered in formulas. {advice}")
            raise unknown("function", node.func.id, (name for name in NAMESPACE if name not in {"TRUE", "FALSE"}))
        if ast.unparse(node.func) in FACTOR_MAKERS and re.search(
            r"\b(Sum|Helmert|Diff|Poly|contr\.(?!tr))", _rest(node)
        ):
            raise RegselectError("Only treatment contrasts are offered. Leave the contrast out: it changes no fit.")
        return self.generic_visit(node)


def _rest(call: ast.Call) -> str:
    """The names in a call's arguments after the first."""
    nodes = (node for argument in [*call.args[1:], *call.keywords] for node in ast.walk(argument))
    return " ".join(ast.unparse(node) for node in nodes if isinstance(node, ast.Name | ast.Attribute))


def _column(node: ast.AST) -> str | None:
    match node:
        case ast.Call(ast.Name("Q"), [ast.Constant(str(name))]):
            return name
    return None


def _variable(tree: ast.expr, name: str) -> Variable:
    if (column := _column(tree)) is not None:
        return Variable.column(column)
    columns = tuple(dict.fromkeys(column for node in ast.walk(tree) if (column := _column(node)) is not None))
    base = _base(tree)
    return Variable(columns, ast.unparse(tree), name, _variable(base, name) if base else None, _is_row_wise(tree))


def _base(tree: ast.expr) -> ast.expr | None:
    """What the expression is a square, cube or higher power of."""
    match tree:
        case ast.Call(ast.Name("I"), [inner]):
            return _base(inner)
        case ast.Call(ast.Attribute(ast.Name("np"), "square"), [base]):
            return base
        case ast.BinOp(base, ast.Mult(), other) if ast.dump(base) == ast.dump(other):
            return base
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power) | float(power))) | ast.Call(
            ast.Attribute(ast.Name("np"), "power"), [base, ast.Constant(int(power) | float(power))]
        ) if power >= 2 and power % 1 == 0:
            return base
    return None


def _is_row_wise(tree: ast.AST) -> bool:
    """Whether the expression is sure to give the same values chunk by chunk as on all the rows at once."""
    match tree:
        case ast.Constant() | ast.Name() | ast.Call(ast.Name("Q")):
            return True
        case ast.BinOp(left, op, right):
            return not isinstance(op, ast.MatMult) and _is_row_wise(left) and _is_row_wise(right)
        case ast.Compare(left, _, [right]):
            return _is_row_wise(left) and _is_row_wise(right)
        case ast.BoolOp(_, operands):
            return all(map(_is_row_wise, operands))
        case ast.UnaryOp(_, inner) | ast.keyword(_, inner):
            return _is_row_wise(inner)
        case ast.Call(ast.Name(name), [inner], []) if name in FACTOR_MAKERS:
            return _is_row_wise(inner)
        case ast.Call(ast.Name(name), args, keywords):
            return name in ROW_WISE and all(map(_is_row_wise, [*args, *keywords]))
        case ast.Call(ast.Attribute(ast.Name("np"), name), args, []):
            function = getattr(np, name, None)
            elementwise = isinstance(function, np.ufunc) and not function.signature
            return (elementwise or name in {"where", "clip", "round"}) and all(map(_is_row_wise, args))
    return False
