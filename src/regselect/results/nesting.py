"""Pairs of compared models, and the test that each criterion amounts to between two that are nested."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from regselect.criteria import Criterion, Sample
from regselect.inference.nested import NestedTest
from regselect.inference.wald import Wald
from regselect.layout import Subset
from regselect.results.scoring import Scoring
from regselect.theory import CriticalValue, critical_points
from regselect.theory.pretest import PRETEST_POINTS
from regselect.wording import listing


class Nested(NamedTuple):
    """Two models by their places, of which one holds the other."""

    smaller: int
    larger: int
    test: NestedTest
    dispersion: float  # the larger model's


class Encompassing(NamedTuple):
    """A model, tested against the smallest that holds both it and a rival."""

    model: int
    rival: int
    test: NestedTest


class Rule(NamedTuple):
    """It keeps the smaller model of a pair while the statistic is under `critical_f`."""

    name: str
    critical_f: float = math.nan
    level: float = math.nan
    note: str = ""  # why either is missing


def criterion_rule(scoring: Scoring, name: str, sample: Sample, pair: Nested, larger: Subset) -> Rule:
    """The test that a criterion applies to a nested pair."""
    criterion, test, spare = scoring.criterion(name), pair.test, sample.n_obs - larger.n_coefs
    is_union = larger.n_coefs == sample.full_rank
    if not isinstance(criterion, Criterion):
        return Rule(name, note="a function need not depend on F alone; critical_value tells")
    if isinstance(criterion, Wald):
        if not is_union or (scoring.errors.robust and test.kind != "Wald"):
            return Rule(name, note="it goes by the covariance of the union, and not by the larger model's")
        deviance = unit = criterion.unit
    elif test.kind == "Wald":
        return Rule(name, note="it goes by the fit, and not by the robust statistic")
    else:
        deviance, unit = (larger.deviance, pair.dispersion) if pair.dispersion > 0 else (1.0, 1 / max(spare, 1))

    # The theory states a fall in deviance over deviance / spare, which is the dispersion only for least squares.
    found = critical_points(criterion, sample, rss=deviance, k=larger.n_coefs, q=test.q)
    points = [float(f"{point * deviance / spare / unit:.12g}") for point in found]
    if not points:
        return Rule(name, note="undefined for the larger model")
    if len(points) > 1:
        changes = listing(f"{point:.4g}" for point in points)
        return Rule(name, note=f"no single critical point, as the choice changes at F = {changes}")
    own_variance = scoring.quasi_dispersion or (scoring.variance in ("unbiased", "ml") and is_union)
    if criterion.needs_variance and not own_variance:
        return Rule(name, points[0], note="no level, as the variance is not the larger model's own")
    return Rule(name, points[0], test.tail(points[0]))


def pretest_rules(test: NestedTest) -> Iterator[Rule]:
    """The rules for least squares that are F tests and no criterion."""
    if test.kind == "F" and test.df > 0:
        for name, point_of in PRETEST_POINTS.items():
            point = CriticalValue.at(point_of(test.q, int(test.df)), test.q, int(test.df))
            yield Rule(name, point.f, point.level)
