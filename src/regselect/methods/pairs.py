"""The tests between the models of a comparison: of nested pairs, and for other pairs the encompassing test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from regselect.design.union import Span, Union
from regselect.errors import RegselectError
from regselect.inference.covariance import Covariance, covariance
from regselect.inference.nested import NestedTest, deviance_test, wald_test
from regselect.limits import MAX_ENCOMPASSED
from regselect.methods.rivals import Rival
from regselect.results.nesting import Encompassing, Nested
from regselect.results.scoring import Scoring


@dataclass(frozen=True, eq=False)
class Pairs:
    """Only models that have an estimate, and that share their family, link and response, make a pair."""

    rivals: Sequence[Rival]
    union: Union
    scoring: Scoring

    def tests(self, best: int) -> tuple[tuple[Nested, ...], tuple[Encompassing, ...]]:
        """The tests of the nested pairs, and of the others."""
        spans, nested = self.union.spans, []
        others: list[Encompassing] = []
        for pair in self._comparable():
            smaller, larger = sorted(pair, key=lambda place: self.rivals[place].fit.rank)
            if not self.union.holds(spans[larger], spans[smaller]):
                if len(self.rivals) <= MAX_ENCOMPASSED or best in pair:
                    others.extend(self._encompassing(*pair))
            elif self.rivals[smaller].fit.rank < self.rivals[larger].fit.rank:
                nested.append(self._nested(smaller, larger))
        return tuple(nested), tuple(others)

    def _comparable(self) -> Iterator[tuple[int, int]]:
        kinds = {
            place: (rival.family, span.response)
            for place, (rival, span) in enumerate(zip(self.rivals, self.union.spans, strict=True))
            if rival.has_estimate
        }
        return (pair for pair in combinations(kinds, 2) if kinds[pair[0]] == kinds[pair[1]])

    def _nested(self, smaller: int, larger: int) -> Nested:
        rival = self.rivals[larger]
        test = self._test(smaller, rival, self.union.spans[larger], (larger, smaller))
        return Nested(smaller, larger, test, self._dispersion(rival)[0])

    def _encompassing(self, first: int, second: int) -> Iterator[Encompassing]:
        """Each model against the smallest that holds both."""
        span = self.union.spans[first] | self.union.spans[second]
        design = self.union.design(span)
        if design.layout.intercept != span.intercept:
            design = replace(design, layout=replace(design.layout, intercept=span.intercept))
        both = Rival(design, tuple(self.union.columns(span).tolist()), self.rivals[first].family)
        for place, other in (first, second), (second, first):
            yield Encompassing(place, other, self._test(place, both, span, (first, second)))

    def _test(self, place: int, larger: Rival, span: Span, pair: tuple[int, int]) -> NestedTest:
        """One model of a pair against a larger one. The test is robust if either of the pair has robust errors."""
        smaller, fit = self.rivals[place], larger.fit
        q = fit.rank - smaller.fit.rank
        if not larger.has_estimate:
            return NestedTest("likelihood ratio", q, math.inf, math.nan, obstacle="together they separate all rows")
        robust = [self.rivals[each] for each in pair if self.rivals[each].robust_covariance]
        if not robust or fit.rank >= larger.design.n_obs:
            return deviance_test(smaller.subset.deviance - larger.subset.deviance, q, *self._dispersion(larger))
        if (own := larger.robust_covariance or _covariance_like(robust[0], larger)) is None:
            obstacle = "their kind of standard errors cannot be worked out for the larger model"
            return NestedTest("Wald", q, math.nan, math.nan, obstacle=obstacle)
        columns = self.union.columns(span)[np.searchsorted(larger.design.layout.columns(larger.terms), fit.columns)]
        return wald_test(self.union.remainders(span, self.union.spans[place], columns), q, fit, own)

    def _dispersion(self, larger: Rival) -> tuple[float, float]:
        """What scales a fall in deviance, and its degrees of freedom: the larger model's own, or that of QAIC."""
        sample, quasi = self.scoring.sample, self.scoring.quasi_dispersion
        if quasi is None:
            return larger.family.dispersion(larger.fit, sample.n_obs, None)
        return quasi, sample.n_obs - sample.full_rank if isinstance(self.scoring.variance, str) else math.inf


def _covariance_like(robust: Rival, other: Rival) -> Covariance | None:
    """A model's covariance with another's kind of errors.

    None for a kind that only statsmodels has, and for HC3 where two models absorb different factors.
    """
    if not robust.errors.robust:
        return None
    try:
        return covariance(other.design.grouped_like(robust.design.all_rows()), other.family, other.fit, robust.errors)
    except RegselectError:
        return None
