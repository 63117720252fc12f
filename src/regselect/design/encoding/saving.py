"""The parts of an encoder's coding as plain JSON values. All that is read is checked."""

from collections.abc import Mapping, Sequence
from typing import Any

from regselect.design.encoding.coding import ColumnGroup, Product
from regselect.design.encoding.values import Cell
from regselect.formula import Term, Variable
from regselect.limits import MAX_TERMS


def cells_to_json(factors: Term, cells: list[Cell]) -> dict[str, Any]:
    return {"factors": [factor.text for factor in factors], "cells": list(map(list, cells))}


def cells_from_json(saved: Any, variables: Sequence[Variable]) -> tuple[Term, list[Cell]]:
    factors = named(saved["factors"], variables)
    cells = [items(cell, str | float | int) for cell in items(saved["cells"], list)]
    if not factors or {len(cell) for cell in cells} != {len(factors)} or len(set(cells)) < len(cells):
        raise ValueError("the levels do not match their factors")
    return factors, cells


def group_to_json(group: ColumnGroup, term: int) -> dict[str, Any]:
    variables, factors, reduced = group.product
    saved = {"term": term, "variables": [variable.text for variable in variables], "width": group.width}
    if not factors:
        return saved
    return saved | cells_to_json(factors, group.cells) | {"reduced": [f.text for f in factors if f in reduced]}


def group_from_json(saved: Any, terms: Sequence[Term], known: Mapping[Term, list[Cell]]) -> ColumnGroup:
    term, width = saved["term"], saved["width"]
    if not (type(term) is type(width) is int and term >= 0 and 0 < width <= MAX_TERMS and saved["variables"]):
        raise ValueError("a group of columns has no valid term, width or variables")
    variables = named(saved["variables"], terms[term])
    if "factors" not in saved:
        return ColumnGroup(Product(variables), [()], width)
    factors, cells = cells_from_json(saved, variables)
    if not set(cells).issubset(known[factors]) or any((factor,) not in known for factor in factors):
        raise ValueError("a group of columns has a level that its factor lacks")
    return ColumnGroup(Product(variables, factors, frozenset(named(saved["reduced"], factors))), cells, width)


def named(saved: Any, among: Sequence[Variable]) -> Term:
    """The variables that have these texts."""
    by_text = {variable.text: variable for variable in among}
    return tuple(by_text[text] for text in dict.fromkeys(items(saved, str)))


def items(saved: Any, kind: Any) -> tuple[Any, ...]:
    if not isinstance(saved, list) or not all(isinstance(item, kind) for item in saved):
        raise TypeError("a list is missing, or has an item of the wrong type")
    return tuple(saved)
