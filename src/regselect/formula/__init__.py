"""The language of formulas. It is closed: text is parsed and looked up here, and is never run as Python.

- syntax, spelling: text to a tree, and back
- expressions: a tree to a Variable, whose names are columns and functions
- parsing, terms: a tree to a Formula, by the operators between terms
- evaluation, functions/: a Variable and some rows to values
- inversion: a response's values back to those of its column
- row_order: whether lags may go by the order of the rows
"""

from regselect.formula.evaluation import Evaluator, State, evaluate, periods_of
from regselect.formula.expressions import Variable, tested_values
from regselect.formula.functions.lags import continuing, counting_periods, last_periods
from regselect.formula.functions.values import label
from regselect.formula.inversion import solve, untransform
from regselect.formula.parsing import parse_absorbed, parse_formula, parse_terms
from regselect.formula.row_order import check_row_order, require_time_order
from regselect.formula.terms import Formula, Term

__all__ = [
    "Evaluator",
    "Formula",
    "State",
    "Term",
    "Variable",
    "check_row_order",
    "continuing",
    "counting_periods",
    "evaluate",
    "label",
    "last_periods",
    "parse_absorbed",
    "parse_formula",
    "parse_terms",
    "periods_of",
    "require_time_order",
    "solve",
    "tested_values",
    "untransform",
]
