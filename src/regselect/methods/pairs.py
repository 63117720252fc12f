"""The tests between the models of a comparison: of nested pairs, and for other pairs the encompassing test."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from regselect.design.union import Span, Union, grouped_like
from regselect.errors import RegselectError
from regselect.inference.nested import NestedTest, deviance_test, wald_test
from regselect.methods.rivals import Rival
from regselect.results.nesting import Encompassing, Nested
from regselect.results.scoring import Scoring

MOST_ENCOMPASSED = 12
"""Models in a comparison for which every pair gets the encompassing test. Past this, the pairs with the best do."""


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
                if len(self.rivals) <= MOST_ENCOMPASSED or best in pair:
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
        dispersion, _ = self._dispersion(rival)
        return Nested(smaller, larger, self._test(smaller, rival, self.union.spans[larger]), dispersion)

    def _encompassing(self, first: int, second: int) -> Iterator[Encompassing]:
        """Each model against the smallest that holds both."""
        span = self.union.spans[first] | self.union.spans[second]
        both = Rival(self.union.design(span), tuple(self.union.columns(span).tolist()), self.rivals[first].family)
        if both.design.layout.intercept != span.intercept:
            layout = replace(both.design.layout, intercept=span.intercept)
            both = replace(both, design=replace(both.design, layout=layout))
        robust = next((self.rivals[place] for place in (first, second) if self.rivals[place].errors.robust), None)
        if robust:
            both = replace(both, design=grouped_like(both.design, robust.design.all_rows()), errors=robust.errors)
        for place, other in (first, second), (second, first):
            q = both.fit.rank - self.rivals[place].fit.rank
            if not both.has_estimate:
                test = NestedTest("likelihood ratio", q, math.inf, math.nan, "", "together they separate all rows")
            elif not robust and (self.rivals[first].given_covariance or self.rivals[second].given_covariance):
                test = NestedTest("Wald", q, math.nan, math.nan, "", "their covariance is known only for themselves")
            else:
                test = self._test(place, both, span)
            yield Encompassing(place, other, test)

    def _test(self, place: int, larger: Rival, span: Span) -> NestedTest:
        """One of the models against a larger one, by the larger one's kind of errors."""
        smaller, fit = self.rivals[place], larger.fit
        q = fit.rank - smaller.fit.rank
        try:
            covariance = larger.robust_covariance if fit.rank < larger.design.n_obs else None
        except RegselectError:
            if larger in self.rivals:
                raise
            return NestedTest("Wald", q, math.nan, math.nan, "", "together they allow no errors of this kind")
        if covariance is None:
            return deviance_test(smaller.subset.deviance - larger.subset.deviance, q, *self._dispersion(larger))
        columns = self.union.columns(span)[np.searchsorted(larger.design.layout.columns(larger.terms), fit.columns)]
        return wald_test(self.union.remainders(span, self.union.spans[place], columns), q, fit, covariance)

    def _dispersion(self, larger: Rival) -> tuple[float, float]:
        """What scales a fall in deviance, and its degrees of freedom: the larger model's own, or that of QAIC."""
        sample, quasi = self.scoring.sample, self.scoring.quasi_dispersion
        if quasi is None:
            return larger.family.dispersion(larger.fit, sample.n_obs, None)
        return quasi, sample.n_obs - sample.full_rank if isinstance(self.scoring.variance, str) else math.inf
