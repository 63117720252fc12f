"""An encoder's coding as plain JSON values. Variables go by their text, and all that is read is checked."""

from collections.abc import Mapping, Sequence
from typing import Any

from regselect.design.encoding.coding import ColumnGroup, Product
from regselect.design.encoding.values import Cell
from regselect.formula import Term, Variable
from regselect.limits import MAX_TERMS


def texts(variables: Sequence[Variable]) -> list[str]:
    return [variable.text for variable in variables]


def group_to_json(group: ColumnGroup, term: int) -> dict[str, Any]:
    variables, factors, reduced = group.product
    saved: dict[str, Any] = {"term": term, "variables": texts(variables), "width": group.width}
    if factors:
        saved["factors"] = texts(factors)
        saved["reduced"] = texts([factor for factor in factors if factor in reduced])
        saved["cells"] = list(map(list, group.cells))
    return saved


def group_from_json(saved: Any, terms: Sequence[Term], known: Mapping[Term, list[Cell]]) -> ColumnGroup:
    term, width = saved["term"], saved["width"]
    if not (type(term) is type(width) is int and term >= 0 and 0 < width <= MAX_TERMS):
        raise ValueError("a group of columns has no valid term or width")
    variables = named(saved["variables"], terms[term])
    factors = named(saved.get("factors", []), variables)
    reduced = frozenset(named(saved.get("reduced", []), factors))
    cells = cells_from_json(saved["cells"], factors) if factors else [()]
    if not variables or any((factor,) not in known for factor in factors):
        raise ValueError("a group of columns has no variables, or a factor with no levels")
    if factors and not set(cells).issubset(known[factors]):
        raise ValueError("a group of columns has a level that its factor lacks")
    return ColumnGroup(Product(variables, factors, reduced), cells, width)


def cells_from_json(saved: Any, factors: Term) -> list[Cell]:
    cells = [tuple(items(cell, str | float | int)) for cell in items(saved, list)]
    if not factors or {len(cell) for cell in cells} != {len(factors)} or len(set(cells)) < len(cells):
        raise ValueError("the levels do not match their factors")
    return cells


def named(saved: Any, among: Sequence[Variable]) -> Term:
    by_text = {variable.text: variable for variable in among}
    return tuple(by_text[text] for text in dict.fromkeys(items(saved, str)))


def items(saved: Any, kind: Any) -> list[Any]:
    if not isinstance(saved, list) or not all(isinstance(item, kind) for item in saved):
        raise TypeError("a list is missing, or has an item of the wrong type")
    return saved
