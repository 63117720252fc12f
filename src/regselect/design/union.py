"""Several models on one set of rows: the design that holds them all, and which of them spans which.

A model's linear predictor ranges over its offset plus the span of its columns and absorbed effects. So a model that
holds two others has the columns and effects of both, and the difference of their offsets as one more column.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from regselect.design.absorbing.absorbed import within
from regselect.design.absorbing.levels import AbsorbedLevels
from regselect.design.absorbing.rank import connections, rank
from regselect.design.build import Rivals
from regselect.design.design import Design
from regselect.design.rows import HeldRows, Rows
from regselect.layout import Layout
from regselect.limits import ALIAS_TOLERANCE
from regselect.qr import Triangle
from regselect.qr.aliasing import echelon

T = TypeVar("T")

_DOUBTFUL = 1e-4  # a column with a shorter remainder than this, in its own units, may be aliased


@dataclass(frozen=True)
class Span:
    """A model, by the numbers that a union gives to columns, responses, offsets and absorbed factors."""

    columns: tuple[int, ...]
    intercept: bool
    response: int = 0
    offset: int = 0
    factors: frozenset[int] = frozenset()
    other_offsets: frozenset[int] = frozenset()  # each stands for a column: it, less the model's own offset

    def __or__(self, other: "Span") -> "Span":
        """The smallest model that holds both. It has the response of the first."""
        factors = self.factors | other.factors
        return replace(
            self,
            columns=tuple(sorted({*self.columns, *other.columns})),
            intercept=(self.intercept or other.intercept) and not factors,
            factors=factors,
            other_offsets=(self.other_offsets | other.other_offsets | {other.offset}) - {self.offset},
        )


class _Factor(NamedTuple):
    codes: np.ndarray
    levels: AbsorbedLevels
    place: int  # among those levels' factors


class Union:
    """Its designs share one X: the models' distinct columns, then one for each offset and factor if those differ.

    A factor's column has a random value for each level. A model that spans that column spans the whole factor.
    """

    def __init__(self, models: Sequence[tuple[Design, Sequence[int]]], scanned: Rivals | None = None) -> None:
        """Each model is some terms of a design. `scanned` spares a pass over the rows, if they were read together."""
        self._models = [(design, design.layout.columns(terms)) for design, terms in models]
        self._factors: list[_Factor] = []
        self._responses: list[tuple[Design, Rows]] = []
        self._offsets: list[np.ndarray | None] = []
        self._designs: dict[tuple[int, int, frozenset[int]], Design] = {}
        self._spanned_by: dict[Span, np.ndarray] = {}
        if scanned is None or scanned.triangle is None:
            self.spans = self._read()
            return
        pairs = zip(scanned.designs, scanned.columns, strict=True)
        self.spans = [Span(tuple(columns.tolist()), design.layout.intercept) for design, columns in pairs]
        self._n_columns = scanned.triangle.r.shape[1] - 2
        source = _JointRows(scanned, self._n_columns)
        self._designs[0, 0, frozenset()] = self._design(scanned.designs[0], scanned.triangle, source)

    @cached_property
    def whole(self) -> Span:
        """The smallest model that holds them all."""
        return reduce(or_, self.spans)

    @property
    def n_columns(self) -> int:
        """Those of the whole, aliased or not, with one for the constant and for each absorbed effect."""
        return len(self.columns(self.whole)) + self.whole.intercept + self.design(self.whole).layout.absorbed_rank

    @property
    def shared_absorbed_rank(self) -> int:
        """The rank of the effects that every model absorbs."""
        shared = frozenset.intersection(*(span.factors for span in self.spans))
        codes = [self._factors[factor].codes for factor in sorted(shared)]
        return rank(codes, connections(codes))[0] if codes else 0

    def design(self, span: Span) -> Design:
        """The design with a model's response, offset and effects. Each column is a term."""
        if (key := (span.response, span.offset, span.factors)) not in self._designs:
            self._designs[key] = self._assembled(span)
        return self._designs[key]

    def columns(self, span: Span) -> np.ndarray:
        """The columns of its design that a model has."""
        return np.array([*span.columns, *(self._n_columns + j for j in sorted(span.other_offsets))], dtype=np.int64)

    def rank(self, span: Span) -> int:
        """A model's number of coefficients."""
        return len(self._basis(span)) + self.design(span).layout.absorbed_rank

    def holds(self, larger: Span, smaller: Span) -> bool:
        """Whether every fit of one of the given models is a fit of another too, whatever their columns are called."""
        needed = [column + 1 for column in smaller.columns] + self._effects(smaller, larger)
        if smaller.offset != larger.offset:
            needed.append(1 + self._n_columns + smaller.offset)
        return bool(self._spanned(larger)[needed].all())

    def remainders(self, larger: Span, smaller: Span, columns: np.ndarray) -> np.ndarray | None:
        """What a model leaves of a larger one's intercept, of these of its columns, and of its offset, in that order.

        The rows are in rotated coordinates. None if the larger one absorbs effects that the smaller one lacks.
        """
        if larger.factors and not self._spanned(smaller)[self._effects(larger, smaller)].all():
            return None
        r = self.design(smaller).triangle.r
        offset = r[:, [1 + self._n_columns + larger.offset]] if larger.offset != smaller.offset else 0 * r[:, :1]
        constant = r[:, : int(larger.intercept)]
        if smaller.factors:  # which span the constant
            constant = 0 * constant
        vectors = r[:, columns + 1] - offset * (columns >= self._n_columns)
        return self._left_by(smaller, np.hstack([constant, vectors, offset]))

    def _effects(self, span: Span, other: Span) -> list[int]:
        """The triangle's columns that stand for a model's constant and effects, but those that another absorbs."""
        first = 1 + self._n_columns + len(self._offsets)
        constant = [0] if span.intercept and not other.factors else []
        return constant + [first + factor for factor in span.factors - other.factors]

    def _basis(self, span: Span) -> np.ndarray:
        """The triangle's columns that have a coefficient in a model. The constant is column 0."""
        triangle, picks = self.design(span).triangle, np.r_[: int(span.intercept), self.columns(span) + 1]
        return picks[echelon(triangle.r[:, [*picks, -1]], triangle.units(span.intercept)[picks])[1]]

    def _left_by(self, span: Span, vectors: np.ndarray) -> np.ndarray:
        q = np.linalg.qr(self.design(span).triangle.r[:, self._basis(span)]).Q
        return vectors - q @ (q.T @ vectors)

    def _spanned(self, span: Span) -> np.ndarray:
        """A mask of the columns of [1 X] that would add nothing to a model."""
        if span not in self._spanned_by:
            triangle, basis = self.design(span).triangle, self._basis(span)
            r, units = triangle.r[:, :-1], triangle.units(span.intercept)[:-1]
            left = np.linalg.norm(self._left_by(span, r), axis=0)
            spanned = left <= ALIAS_TOLERANCE * units
            for column in np.flatnonzero(~spanned & (left <= _DOUBTFUL * units)):
                picks = [*basis, column]
                spanned[column] = len(echelon(r[:, picks], units[picks])[1]) == len(basis)
            self._spanned_by[span] = spanned
        return self._spanned_by[span]

    def _read(self) -> list[Span]:
        """Number what is distinct in the models' rows, and keep one copy of each."""
        places: dict[bytes, int] = {}
        spans = []
        for design, own in self._models:
            rows = design.raw_rows()
            columns = tuple(places.setdefault(rows.x[:, column].tobytes(), len(places)) for column in own)
            bare = replace(rows, x=np.empty((len(rows.y), 0)))
            response = _place_among(self._responses, (design, bare), lambda a, b: same_response(a[1], b[1]))
            offset = _place_among(self._offsets, rows.offset, same_values)
            factors = frozenset(_place_among(self._factors, factor, _same_levels) for factor in _factors_of(design))
            spans.append(Span(columns, design.layout.intercept, response, offset, factors))
        self._n_columns = len(places)
        self._x = np.frombuffer(bytearray().join(places)).reshape(len(places), len(rows.y)).T
        return spans

    def _assembled(self, span: Span) -> Design:
        model, rows = self._responses[span.response]
        rows = replace(rows, x=self._x_for(span), offset=self._offsets[span.offset])
        if not span.factors:
            return self._design(model, Triangle.of(rows.x, rows.target, rows.weights), HeldRows(rows))
        factors = [self._factors[factor] for factor in sorted(span.factors)]
        levels = AbsorbedLevels(
            tuple(each.levels.terms[each.place] for each in factors),
            tuple(each.levels.levels[each.place] for each in factors),
        )
        copy = replace(rows, x=np.array(rows.x, order="F"))
        triangle, left, absorbed = within(copy, levels, tuple(each.codes for each in factors), HeldRows(rows))
        design = self._design(model, triangle, HeldRows(left))
        return replace(
            design, absorbed=absorbed, layout=replace(design.layout, intercept=False, absorbed_rank=absorbed.rank)
        )

    def _x_for(self, span: Span) -> np.ndarray:
        if len({(each.offset, each.factors) for each in self.spans}) == 1:
            return self._x
        x = np.zeros((len(self._x), self._n_columns + len(self._offsets) + len(self._factors)), order="F")
        x[:, : self._n_columns] = self._x
        offsets = [0.0 if offset is None else offset for offset in self._offsets]
        for number, offset in enumerate(offsets):
            x[:, self._n_columns + number] = offset - offsets[span.offset]
        rng = np.random.default_rng(0)
        for number, (codes, _, _) in enumerate(self._factors):
            if number not in span.factors:
                x[:, self._n_columns + len(offsets) + number] = rng.standard_normal(codes.max() + 1)[codes]
        return x

    def _design(self, model: Design, triangle: Triangle, source: "HeldRows | _JointRows") -> Design:
        """A design of the union's X, with the response of one of the models."""
        names = [f"column {number + 1}" for number in range(triangle.r.shape[1] - 2)]
        for (design, own), span in zip(self._models, self.spans, strict=True):
            for column, place in zip(own, span.columns, strict=True):
                names[place] = design.column_names[column]
        layout = Layout(np.arange(len(names)), len(names), any(span.intercept for span in self.spans))
        return Design(
            model.response,
            tuple(names),
            tuple(names),
            triangle,
            layout,
            factors=tuple(dict.fromkeys(name for design, _ in self._models for name in design.factors)),
            response_levels=model.response_levels,
            response_kind=model.response_kind,
            has_trials=model.has_trials,
            _source=source,
        )


@dataclass(frozen=True, eq=False)
class _JointRows:
    """The rows behind the joint triangle of formulas that were read together."""

    scanned: Rivals
    n_columns: int

    def __iter__(self) -> Iterator[Rows]:
        first = self.scanned.designs[0].all_rows()
        x, filled = np.empty((len(first.y), self.n_columns), order="F"), np.zeros(self.n_columns, dtype=bool)
        for design, columns in zip(self.scanned.designs, self.scanned.columns, strict=True):
            if not filled[columns].all():
                x[:, columns], filled[columns] = design.all_rows().x, True
        yield replace(first, x=x)


def same_values(a: np.ndarray | None, b: np.ndarray | None, absent: float = 0.0) -> bool:
    """Whether two columns are equal but for rounding. One that is None has the value `absent` throughout."""
    first, second = (absent if values is None else values for values in (a, b))
    return bool(np.allclose(first, second, rtol=1e-13, atol=1e-10 * np.ptp(first)))


def same_response(a: Rows, b: Rows) -> bool:
    """Whether the same rows have the same response, out of as many trials."""
    return same_values(a.y, b.y) and same_values(a.trials, b.trials, absent=1.0)


def _factors_of(design: Design) -> list[_Factor]:
    if design.absorbed is None:
        return []
    return [_Factor(codes, design.absorbed.levels, place) for place, codes in enumerate(design.absorbed.codes)]


def _same_levels(a: _Factor, b: _Factor) -> bool:
    return np.array_equal(pd.factorize(a.codes)[0], pd.factorize(b.codes)[0])


def _place_among(known: list[T], item: T, same: Callable[[T, T], bool]) -> int:
    """An item's place among the known ones, which it joins if it is new."""
    for number, other in enumerate(known):
        if same(other, item):
            return number
    known.append(item)
    return len(known) - 1
