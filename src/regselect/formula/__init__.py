"""The language of formulas. It is closed: text is parsed and looked up here, and is never run as Python.

syntax        text -> a tree
expressions   a tree -> a Variable, whose names are columns and functions
parsing       a tree -> a Formula (terms), by the operators between terms
evaluation    a Variable and some rows -> values
functions/    all that an expression can compute
"""

from regselect.formula.evaluation import State, evaluate
from regselect.formula.expressions import Variable
from regselect.formula.functions.values import label
from regselect.formula.inversion import untransform
from regselect.formula.parsing import parse_absorbed, parse_formula, parse_terms
from regselect.formula.row_order import check_row_order
from regselect.formula.syntax import quote
from regselect.formula.terms import Formula, Term

__all__ = [
    "Formula",
    "State",
    "Term",
    "Variable",
    "check_row_order",
    "evaluate",
    "label",
    "parse_absorbed",
    "parse_formula",
    "parse_terms",
    "quote",
    "untransform",
]
