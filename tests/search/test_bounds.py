"""Problems large enough for every bound and rule to fire, and ill conditioned enough to test the margins."""

from itertools import combinations

import mpmath
import numpy as np
import pytest
from scipy.linalg import hadamard

from benchmarks.problems import design, raw_products, spectra
from regselect.criteria import CRITERIA
from regselect.layout import Layout
from regselect.linear import explorer
from regselect.linear.explorer import LinearExplorer
from regselect.linear.policy import ALWAYS, EACH_SIZE_LADDER
from regselect.search import best_by_criteria, best_of_each_size
from regselect.search.goals import EachSize, Ranking
from tests.search.brute import KINDS, Case, correlated


def every_rss(case):
    """The RSS and the rank of all subsets of terms, by Gram-Schmidt: each term doubles the list of residuals."""
    rows = np.column_stack([case.x, case.y])
    left = np.linalg.qr(rows - rows.mean(axis=0), mode="r")[None]
    ranks = np.ones(1, dtype=int)
    for width in np.bincount(case.layout.term_of):
        added = left
        for _ in range(width):
            q = added[:, :, :1] / np.linalg.norm(added[:, :, :1], axis=1, keepdims=True)
            added = added[:, :, 1:] - q * (q.transpose(0, 2, 1) @ added[:, :, 1:])
        left, ranks = np.concatenate([left[:, :, width:], added]), np.r_[ranks, ranks + width]
    return (left[:, :, 0] ** 2).sum(axis=1), ranks


def large_case(rng):
    widths = rng.choice([1, 1, 2, 3], 16) if rng.random() < 0.4 else np.ones(17, dtype=int)
    x, y = correlated(rng, 200, widths.sum())
    if rng.random() < 0.7:  # effects on the edge of being worth their price, where the plain bound is weakest
        x = rng.standard_normal(x.shape)
        y = x @ rng.normal(0, 0.15, widths.sum()) + rng.standard_normal(200)
    return Case(x, y, Layout(np.repeat(np.arange(len(widths)), widths), len(widths)))


def test_every_rule_fires_and_loses_no_model(monkeypatch):
    fired = {False: dict.fromkeys(["closed", "kept", "dropped", "exhausted"], 0)}
    fired[True] = dict.fromkeys(["closed", "kept", "dropped"], 0)
    for seed in range(24):
        monkeypatch.setattr(explorer, "_FIXED_POLICY", [ALWAYS, EACH_SIZE_LADDER[1], None][seed % 3])
        case = large_case(np.random.default_rng(seed))
        rss, k = every_rss(case)
        problem = case.problem()
        sample = case.sample(problem)
        for name, top in [("aic", 1), ("schwarz", 1), ("sawa", 10), ("theil", 40), (None, 2)]:
            criterion = CRITERIA[name or "aic"]
            goal = (Ranking if name else EachSize)(problem, [criterion], sample, top, (0, None))
            tally = LinearExplorer(goal).run(np.inf).tally  # with no scout, the tree has to find every model itself
            if name:
                expected = rss[np.argsort(criterion.score(rss, k, sample))[:top]]
            else:
                expected = np.concatenate([np.sort(rss[k == size])[:top] for size in np.unique(k)])
            np.testing.assert_allclose([model.deviance for model in goal.results()[0]], expected, rtol=1e-9)
            for rule in fired[problem.terms.tied]:
                fired[problem.terms.tied][rule] += tally[rule][0]
            assert tally["nodes"] < len(rss) / 4
    assert min(count for rules in fired.values() for count in rules.values()) >= 20


def precise_rss(x, y):
    """The RSS of every subset, by eliminating from X'X in 60 digits."""
    with mpmath.workdps(60):
        rows = np.vectorize(mpmath.mpf, otypes=[object])(np.column_stack([x, y]))
        rows = rows - rows.sum(axis=0) / len(rows)
        level = {(): rows.T @ rows}
        for j in range(x.shape[1]):
            added = {(*s, j): g[1:, 1:] - np.outer(g[1:, 0] / g[0, 0], g[0, 1:]) for s, g in level.items()}
            level = {s: g[1:, 1:] for s, g in level.items()} | added
        return {subset: float(g[0, 0]) for subset, g in level.items()}


def near_copies(seed, gap):
    """Pairs of columns whose tiny differences are what explains the response."""
    rng = np.random.default_rng(seed)
    base, differences = rng.standard_normal((2, 40, 6))
    y = differences @ rng.standard_normal(6) / 2 + base[:, 0] + rng.standard_normal(40)
    return np.column_stack([base, base + gap * differences]), y


def powers(seed):
    rng = np.random.default_rng(seed)
    t = rng.uniform(0, 1, 50)
    return t[:, None] ** np.arange(1, 11), np.sin(9 * t) + 1e-3 * rng.standard_normal(50)


def few_peaks(seed, noise):
    rng = np.random.default_rng(seed)
    amounts = rng.standard_normal((40, 4))
    curves = amounts @ np.cos(np.outer(np.arange(4), np.linspace(0, 2, 12)))
    return curves + noise * rng.standard_normal((40, 12)), amounts[:, 0] + rng.standard_normal(40) / 3


ILL_CONDITIONED = [
    *(near_copies(seed, gap) for seed, gap in enumerate([1e-4, 1e-6, 3e-7, 1e-8])),
    *(few_peaks(seed, noise) for seed, noise in enumerate([1e-4, 1e-5, 1e-6, 3e-7])),
    *(powers(seed) for seed in range(2)),
]


@pytest.mark.parametrize(("x", "y"), ILL_CONDITIONED)
def test_ill_conditioned_problems_stay_exact(x, y):
    centred = x - x.mean(axis=0)
    assert np.linalg.cond(centred / np.linalg.norm(centred, axis=0)) > 1e4
    truth, case = precise_rss(x, y), Case.plain(x, y)
    problem = case.problem()
    sample = case.sample(problem)

    goal = EachSize(problem, [CRITERIA["aic"]], sample, 2, (0, None))
    found = LinearExplorer(goal).run(np.inf).goal.results()[0]
    by_size = (sorted(combinations(range(x.shape[1]), size), key=truth.get)[:2] for size in range(x.shape[1] + 1))
    assert [model.terms for model in found] == [terms for best in by_size for terms in best]
    assert [model.deviance for model in found] == pytest.approx([truth[model.terms] for model in found], rel=1e-6)

    ranked = sorted(truth, key=lambda terms: len(y) * np.log(truth[terms]) + 2 * len(terms))
    found = best_by_criteria(problem, [CRITERIA["aic"]], sample, top=10).subsets
    assert [model.terms for model in found] == ranked[:10]


@pytest.mark.parametrize(("x", "y"), [design("ar", 45, 0), spectra(28, 0, noise=1e-6), raw_products(6, 0)])
def test_shuffled_and_rescaled_columns_give_the_same_models(x, y):
    rng = np.random.default_rng(0)
    order, scales = rng.permutation(x.shape[1]), 10.0 ** rng.integers(-8, 9, x.shape[1])
    answers = []
    for case, names in [(Case.plain(x, y), np.arange(x.shape[1])), (Case.plain(x[:, order] * scales, y), order)]:
        problem = case.problem()
        found = best_of_each_size(problem, CRITERIA["aic"], case.sample(problem), top=2)
        answers.append([sorted(names[list(model.terms)]) for model in found.subsets])
    assert answers[0] == answers[1]


@pytest.mark.parametrize("kind", KINDS)
def test_a_walk_foresees_every_move(kind):
    rng = np.random.default_rng(0)
    case = kind(rng)
    problem = case.problem()
    walk = problem.walk()
    for _ in range(25):
        rss, n_coefs = walk.moves()
        permitted = np.flatnonzero(rss >= 0)
        for term in permitted:
            refitted = case.fit(tuple(sorted(set(walk.subset().terms) ^ {problem.free[term]})))
            assert (rss[term], n_coefs[term]) == pytest.approx((refitted.deviance, refitted.n_coefs), rel=1e-6, abs=0)
        walk.flip(rng.choice(permitted))


def test_billions_of_tied_models_do_not_stall_the_search():
    columns = hadamard(64).astype(float)
    case = Case.plain(columns[:, 1:41], columns[:, 1:4] @ [3, 2, 1] + columns[:, 50])
    problem = case.problem()
    found = best_of_each_size(problem, CRITERIA["aic"], case.sample(problem), top=1)
    assert found.proven
    assert [model.deviance for model in found.subsets] == pytest.approx(64 * np.array([15, 6, 2] + [1] * 38))


def test_twins_are_searched_once_and_listed_earliest_first():
    x, y = design("weak", 300, seed=0, n=40)
    case = Case.plain(np.column_stack([x, 3 * x, -x]), y)
    problem, first = case.problem(), Case.plain(x, y).problem()
    (term,) = best_by_criteria(first, [CRITERIA["aic"]], case.sample(first), top=1, max_size=1).subsets[0].terms
    found = best_by_criteria(problem, [CRITERIA["aic"]], case.sample(problem), top=3, max_size=1)
    assert [model.terms for model in found.subsets] == [(term,), (term + 300,), (term + 600,)]
    assert (
        LinearExplorer(Ranking(problem, [CRITERIA["aic"]], case.sample(problem), 1, (0, 2))).run(np.inf).tally["nodes"]
        < 3000
    )


def test_millions_of_perfect_fits_do_not_stall_the_search():
    rng = np.random.default_rng(0)
    rows = np.tile(rng.standard_normal((9, 31)), (3, 1))  # any 8 columns fit the 9 distinct rows
    case = Case.plain(rows[:, 1:], rows[:, 0])
    problem = case.problem()
    search = LinearExplorer(Ranking(problem, [CRITERIA["aic"]], case.sample(problem), 3, (0, None)))
    assert any(search.run(0).done for _ in range(3000))
    assert [(model.n_coefs, model.deviance) for model in search.goal.results()[0]] == [(9, 0)] * 3


def test_supersets_of_a_perfect_fit_are_listed_earliest_first():
    x = design("iid", 30, seed=0, n=80)[0]
    case = Case.plain(x, x[:, 20] - x[:, 25])
    problem = case.problem()
    found = best_of_each_size(problem, CRITERIA["aic"], case.sample(problem), top=1)
    assert [model.terms for model in found.subsets[2:23]] == [(*range(extra), 20, 25) for extra in range(21)]
