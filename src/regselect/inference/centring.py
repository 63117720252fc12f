"""One meaning for a main effect across models with and without its interactions.

Beside `a:b`, the coefficient of `a` is its effect where b is 0; without it, the effect over all rows. They cannot be
pooled. With the product written (a − ā)(b − b̄), it is the effect at the mean of b, and no model changes its fit.
"""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from regselect.design import Design, Encoder

Factors = frozenset[tuple[Hashable, ...]]  # of a column: each variable, with its level or its place among its columns


@dataclass(frozen=True, eq=False)
class Centring:
    """Maps between centred coefficients and those of the columns as they are. Both include any constant."""

    to_raw: np.ndarray | None = None  # None if they are the same
    to_centred: np.ndarray | None = None
    terms: tuple[int, ...] = ()  # the interactions and powers that are centred

    @classmethod
    def of(cls, design: Design) -> Self:
        layout = design.layout
        lower = dict(_lower_terms(design)) if any(layout.requires.values()) else {}
        if not lower:
            return cls()
        r, factors = design.triangle.r[:, :-1], [frozenset(), *_factors(design.encoder)]
        means = r[0] / r[0, 0]
        if design.absorbed:
            rows = design.absorbed.raw_rows()
            means = np.r_[1.0, np.average(rows.x, axis=0, weights=rows.weights)]
        to_raw = np.eye(len(factors))
        for term, others in lower.items():
            own, below = layout.columns([term]) + 1, np.r_[0, layout.columns(others) + 1]
            place = {factors[column]: column for column in below.tolist()}
            if all(len(factors[j]) > 1 and all(part in place for part in _parts(factors[j])) for j in own):
                for j in own:
                    for part in _parts(factors[j]):
                        partners = (place[frozenset([factor])] for factor in factors[j] - part)
                        to_raw[place[part], j] = math.prod(-means[partner] for partner in partners)
            else:  # a power, or a product without all its margins: take out what the lower terms explain of it
                below = below[1 - layout.intercept :]
                lengths = np.maximum(np.linalg.norm(r[:, below], axis=0), np.finfo(float).tiny)
                to_raw[np.ix_(below, own)] = -np.linalg.lstsq(r[:, below] / lengths, r[:, own])[0] / lengths[:, None]
        empty = ~r.any(axis=0)  # such a column has no coefficient in any model
        to_raw[empty] = np.eye(len(to_raw))[empty]
        to_raw = to_raw[1 - layout.intercept :, 1 - layout.intercept :]
        return cls(to_raw, _inverse(to_raw), tuple(lower))

    def centred(self, raw: np.ndarray) -> np.ndarray:
        """For a vector of coefficients, or matrices with a row for each."""
        return raw if self.to_centred is None else self.to_centred @ raw

    def reached(self, raw: np.ndarray) -> np.ndarray:
        """From a mask of raw coefficients, that of the centred ones which depend on them."""
        return raw if self.to_centred is None else (self.to_centred != 0) @ raw

    def raw(self, centred: np.ndarray) -> np.ndarray:
        return centred if self.to_raw is None else self.to_raw @ centred


def _lower_terms(design: Design) -> Iterator[tuple[int, list[int]]]:
    """Each interaction or power that some models lack, with the terms that it is made from."""
    formula, layout = design.encoder.parsed, design.layout
    numbers = {term: number for number, term in enumerate(formula.terms)}
    for number, term in enumerate(formula.terms):
        bases = [numbers[(v.base,)] for v in term if v.base and not v.is_column and (v.base,) in numbers]
        lower = sorted({*formula.parents.get(number, ()), *bases})
        if lower and number not in layout.kept:
            yield number, lower


def _factors(encoder: Encoder) -> Iterator[Factors]:
    """What each column is the product of. It is nothing that another column has, if that cannot be told."""
    widths = {g.product.variables[0]: g.width for g in encoder.groups if len(g.product.variables) == 1}
    for group in encoder.groups:
        numeric = [variable for variable in group.product.variables if variable not in group.product.factors]
        shape = [widths.get(variable, 1) for variable in numeric]
        for _, cell, k in group.column_keys:
            if math.prod(shape) == group.width:
                places = zip(numeric, map(int, np.unravel_index(k, shape or 1)), strict=False)
                yield frozenset([*zip(group.product.factors, cell, strict=True), *places])
            else:
                yield frozenset([(group.product.variables, cell, k)])


def _parts(factors: Factors) -> Iterator[Factors]:
    """The products of some but not all of these, the constant included."""
    return (frozenset(part) for size in range(len(factors)) for part in combinations(factors, size))


def _inverse(matrix: np.ndarray) -> np.ndarray:
    """Of I − N, where some power of N is zero. The series keeps every zero exact, as pivoting would not."""
    inverse = np.eye(len(matrix))
    step = power = inverse - matrix
    for _ in range(len(matrix)):
        if not power.any():
            break
        inverse, power = inverse + power, power @ step
    return inverse
