"""Run a search, and compare it with a list of all the models."""

from dataclasses import replace

import numpy as np

from regselect.criteria import resolve
from regselect.search import Resources, best_by_criteria, best_of_each_size
from regselect.search.goals import Ranking

ALONE = Resources(threads=1)


def sample_of(likelihood):
    problem = likelihood.problem
    return replace(
        likelihood.sample(),
        base_rank=problem.base_rank,
        n_free=problem.n_free,
        full_rank=problem.full_rank,
        full_deviance=problem.full_deviance,
    )


def check_ranking(likelihood, models, criterion, top, resources=ALONE, **sizes):
    problem, sample, criterion = likelihood.problem, sample_of(likelihood), resolve(criterion)
    outcome = best_by_criteria(problem, [criterion], sample, top=top, resources=resources, **sizes)
    least, most = sizes.get("min_size", 0), sizes.get("max_size", np.inf)
    scores = {m: criterion.score(m.deviance, m.n_coefs, sample) for m in models}
    wanted = [m for m in models if least <= m.n_coefs - problem.base_rank <= most and not np.isnan(scores[m])]
    _check(outcome, models, sorted(wanted, key=scores.get)[:top])


def check_each_size(likelihood, models, top):
    outcome = best_of_each_size(likelihood.problem, resolve("aic"), sample_of(likelihood), top=top, resources=ALONE)
    by_size = ([m for m in models if m.n_coefs == k] for k in sorted({m.n_coefs for m in models}))
    _check(outcome, models, [m for same in by_size for m in sorted(same, key=lambda m: m.deviance)[:top]])


def _check(outcome, models, expected):
    """Models that tie may come in either order."""
    assert outcome.proven
    assert [m.n_coefs for m in outcome.subsets] == [m.n_coefs for m in expected]
    true = {m.terms: m.deviance for m in models}
    found = [m.deviance for m in outcome.subsets]
    np.testing.assert_allclose(found, [m.deviance for m in expected], rtol=2e-7, atol=1e-6)
    np.testing.assert_allclose(found, [true[m.terms] for m in outcome.subsets], rtol=2e-7, atol=1e-6)


class FixedCeilings(Ranking):
    """A goal that wants every model under some ceilings, so that no heuristic can hide a wrong bound."""

    def __init__(self, likelihood, ceilings_at):
        super().__init__(likelihood.problem, [resolve("aic")], sample_of(likelihood), 64, (0, None))
        self._set_ceilings(ceilings_at(self.k))
        self.offered = {}

    def offer(self, candidates, clock=None):
        for members, least, rank in zip(*candidates, strict=True):
            terms = self.problem.subset(members, rank, least).terms
            self.offered[terms] = min(least, self.offered.get(terms, np.inf))
        return False


def check_nothing_is_lost(likelihood, models, price, n_wanted):
    """Set the ceilings just over the nth best model by deviance + price × k. Return the explorer."""
    scores = sorted(m.deviance + price * m.n_coefs for m in models)
    score = scores[min(n_wanted, len(scores)) - 1]
    goal = FixedCeilings(likelihood, lambda k: score * (1 + 1e-7) - price * k)
    explorer = likelihood.problem.explorer(goal).run(np.inf)
    twins = {int(likelihood.problem.free[t]) for family in likelihood.problem.twins.values() for t in family}
    circuits = [set(likelihood.problem.free[circuit].tolist()) for circuit in likelihood.problem.circuits]

    def completed(terms):
        """Models that differ only in the term of a circuit that is left out are offered once."""
        return frozenset(terms).union(*(circuit for circuit in circuits if len(circuit - set(terms)) == 1))

    offered = {completed(terms): bound for terms, bound in goal.offered.items()}
    for model in models:
        if model.deviance + price * model.n_coefs <= score and not twins & set(model.terms):
            assert offered[completed(model.terms)] <= model.deviance * (1 + 1e-7) + 1e-9
    return explorer
