import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest

import regselect as rs
from regselect.criteria import resolve
from regselect.glm import explorer
from regselect.glm.theta_search import chord_gap
from regselect.layout import Layout
from regselect.search import Resources, best_by_criteria
from regselect.search.bounds import LowerBound
from regselect.search.goals import Ranking
from tests.glm.brute import FAMILIES, KINDS, aliased, factors, numeric, response_for, separated
from tests.glm.checks import ALONE, check_each_size, check_nothing_is_lost, check_ranking, sample_of


def generator(*keys):
    return np.random.default_rng(list(" ".join(map(str, keys)).encode()))


def all_models(case, max_terms=None):
    """By the compiled fits, which test_fits.py checks against the slow ones."""
    return case.all_subsets(case.likelihood().problem.subset_of, max_terms)


def moderate(family, p, layout=None):
    """Correlated columns and weak effects, where the perspective bound does well."""
    rng = generator(family, p)
    return response_for(
        rng, family, rng.standard_normal((300, p)) + rng.standard_normal((300, 1)), layout, strength=0.6
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_the_search_agrees_with_slow_fits_of_every_model(family):
    case = factors(generator(family), family, 4)
    models = case.all_subsets()
    check_ranking(case.likelihood(), models, "aic", 3)
    check_each_size(case.likelihood(), models, 1)


@pytest.mark.parametrize(("kind", "family"), list(product(KINDS, FAMILIES)))
def test_the_search_agrees_with_enumeration(kind, family):
    case = kind(generator(kind.__name__, family), family, 6 if family == "negbin" else 7)
    likelihood, models = case.likelihood(), all_models(case)
    check_ranking(likelihood, models, "aicc", 3, min_size=1, max_size=5)
    check_nothing_is_lost(likelihood, models, 2.0, 4)
    if family != "negbin":
        check_each_size(likelihood, models, 2)


@pytest.mark.parametrize("family", FAMILIES[:4] + FAMILIES[5:])
def test_every_bound_fires_and_loses_no_model(family, monkeypatch):
    case = moderate(family, 11, Layout(np.r_[:11], 11, requires={10: (0,)}))
    models, likelihood = all_models(case), case.likelihood()
    unit = likelihood.problem.full_deviance / 300 if family == "gamma" else 1.0
    searches = [
        check_nothing_is_lost(likelihood, models, price * unit, n) for price, n in product((0.2, 2, 5), (1, 20))
    ]
    monkeypatch.setattr(explorer, "STACK_BYTES", 0)  # which leaves no room for a minorant
    searches.append(check_nothing_is_lost(likelihood, models, 2 * unit, 20))
    for counter in ("closed_by_fit", "closed_by_drop", "closed_by_perspective", "renewals"):
        assert sum(search.workspace.record[counter] for search in searches) > 0, counter


def test_the_perspective_bound_takes_whole_factors():
    term_of = np.repeat(np.arange(8), [3, 1, 2, 1, 4, 1, 2, 2])
    case = moderate("logit", 16, Layout(term_of, 8, kept=(1,), requires={7: (2, 3)}))
    search = check_nothing_is_lost(case.likelihood(), all_models(case), 2.0, 5)
    assert search.workspace.record["closed_by_perspective"] > 0


@pytest.mark.parametrize("family", ["probit", "negbin"])
def test_the_plain_bound_alone_finds_the_same_models(family, monkeypatch):
    likelihood, found = moderate(family, 20).likelihood(), []
    for stack_bytes in (explorer.STACK_BYTES, 0):  # with no room for a minorant, or for most parents' fits
        monkeypatch.setattr(explorer, "STACK_BYTES", stack_bytes)
        outcome = best_by_criteria(likelihood.problem, [resolve("aic")], sample_of(likelihood), top=20, resources=ALONE)
        found.append([model.terms for model in outcome.subsets])
    assert found[0] == found[1]


def with_separated_levels(family, p, kept):
    """The first two columns are rare, and their rows have no success or count. The next has heavy tails."""
    case = moderate(family, p, Layout(np.r_[:p], p, kept=kept))
    case.x[:, :2] = np.eye(25)[np.arange(300) % 25, :2]
    case.x[:, 2] **= 3
    case.y[case.x[:, :2].any(axis=1)] = 0.0
    return case


@pytest.mark.parametrize("family", ["logit", "cloglog", "poisson"])
def test_the_perspective_bound_leaves_out_separated_rows_and_loses_no_model(family):
    case = with_separated_levels(family, 13, kept=(0, 1))
    models, likelihood = all_models(case), case.likelihood()
    searches = [check_nothing_is_lost(likelihood, models, price, n) for price, n in product((1, 3), (1, 20))]
    assert sum(search.workspace.record["closed_by_perspective"] for search in searches) > 0


@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_separating_columns_are_branched_on_first(family, monkeypatch):
    likelihood, found, records = with_separated_levels(family, 32, kept=()).likelihood(), [], []
    for stack_bytes in (explorer.STACK_BYTES, 0):
        monkeypatch.setattr(explorer, "STACK_BYTES", stack_bytes)
        goal = Ranking(likelihood.problem, [resolve("aic")], sample_of(likelihood), 10, (0, None))
        records.append(likelihood.problem.explorer(goal).run(np.inf).workspace.record)
        found.append([model.terms for model in goal.results()[0]])
    assert found[0] == found[1]
    assert records[0]["closed_by_perspective"] > 50 and records[0]["closed_by_drop"] < records[1]["closed_by_drop"] / 3


@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_full_sets_of_indicators_are_searched_once_and_listed_in_every_way(family):
    rng = generator("circuits", family)
    x = np.column_stack([np.eye(k)[rng.choice(k, 400)] for k in (3, 4, 3)] + [rng.standard_normal(400)])
    case = response_for(rng, family, x[:, rng.permutation(11)], strength=1.5)
    likelihood, models = case.likelihood(), all_models(case)
    assert sorted(map(len, likelihood.problem.circuits)) == [3, 3, 4]
    for top in (1, 7, 100):
        check_ranking(likelihood, models, "aic", top)
    check_each_size(likelihood, models, 3)
    assert len(check_nothing_is_lost(likelihood, models, 0.0, len(models)).goal.offered) == 5 * 12 * 5 * 2


def test_supersets_of_separating_terms_are_not_visited():
    case = numeric(generator("leak"), "logit", 14)
    case.trials[:], case.y = 1.0, 1.0 * (case.x[:, 3] > 0)
    likelihood = case.likelihood()
    goal = Ranking(likelihood.problem, [resolve("aic")], sample_of(likelihood), 5, (0, None))
    search = likelihood.problem.explorer(goal).run(np.inf)
    assert all(3 not in model.terms for model in goal.results()[0])
    assert search.workspace.record["closed_by_separation"] > 0
    assert search.workspace.record["nodes"] < 2**11


@pytest.mark.parametrize("family", ["logit", "poisson"])
def test_more_columns_than_rows_under_a_limit_on_size(family):
    rng = generator("wide", family)
    case = response_for(rng, family, rng.standard_normal((24, 30)), extras=False)
    check_ranking(case.likelihood(), all_models(case, 2), "aic", 5, max_size=2)


@pytest.mark.parametrize(("kind", "family"), [(aliased, "logit"), (separated, "cloglog"), (numeric, "negbin")])
def test_explorers_that_are_split_and_pickled_lose_nothing(kind, family, monkeypatch):
    monkeypatch.setattr(explorer, "WORK_PER_CALL", 1)
    case = kind(generator("split", family), family, 7)
    likelihood, aic = case.likelihood(), resolve("aic")
    sample = sample_of(likelihood)
    scores = sorted(aic.score(model.deviance, model.n_coefs, sample) for model in all_models(case))
    goal = Ranking(likelihood.problem, [aic], sample, 6, (0, None))
    explorers, splits = [likelihood.problem.explorer(goal)], 0
    while explorers:
        nodes = [node for each in explorers for node in each.open_nodes()]
        assert LowerBound(goal).given(nodes) <= scores[0] + 1e-6
        search = explorers.pop()
        search.goal = goal
        search.advance()
        if other := search.split():
            explorers, splits = [*explorers, pickle.loads(pickle.dumps(other))], splits + 1
        explorers += [] if search.done else [search]
    assert splits > 3
    np.testing.assert_allclose([aic.score(m.deviance, m.n_coefs, sample) for m in goal.results()[0]], scores[:6])


def test_threads_find_what_one_does():
    likelihood = moderate("logit", 36).likelihood()
    with ThreadPoolExecutor(2) as pool:
        alone, shared = (
            best_by_criteria(likelihood.problem, [resolve("aic")], sample_of(likelihood), top=30, resources=resources)
            for resources in (ALONE, Resources(executor=pool))
        )
    assert shared.proven
    assert [model.terms for model in shared.subsets] == [model.terms for model in alone.subsets]


def test_a_walk_gives_the_fits_of_the_permitted_moves():
    case = factors(np.random.default_rng(1), "poisson", 5)
    problem = case.likelihood().problem
    walk = problem.walk()
    walk.flip(0)
    deviances, ranks = walk.moves()
    assert np.isnan(deviances[-1])  # the product needs a term that is out
    for deviance, rank, term in zip(deviances[:-1], ranks, problem.free, strict=False):
        expected = case.fit(tuple({0, *problem.kept} ^ {term}))
        assert (deviance, rank) == (pytest.approx(expected.deviance), expected.n_coefs)


@pytest.mark.parametrize(("low", "high"), [(0.01, 0.5), (1.0, 1.1), (30.0, 1500.0)])
def test_the_gap_between_two_thetas_is_bounded_closely(low, high):
    counts = numeric(generator("gap"), "negbin", 3).likelihood().observations
    thetas = np.linspace(low, high, 2000)
    values = counts.saturated(thetas)
    gap = (np.linspace(values[0], values[-1], 2000) - values).max()
    assert gap <= chord_gap(counts, low, high) <= 1.2 * gap


@pytest.mark.parametrize(
    ("name", "columns", "criterion", "score"),
    [
        ("bumps", 21, "aic", 1097.1088),
        ("breastP", 33, "aic", 147.0370),
        ("biodeg", 30, "aic", 694.2228),
        ("biodeg", 41, "aic", 653.2866),
        ("spambase", 57, "aic", 1912.8759),
        ("spectf", 44, "aic", 168.3343),
        ("spectf", 44, "schwarz", 196.8177),
        ("spambase", 40, "aic", 2489.4995),
        ("wdbc", 25, "aic", 75.3289),
    ],
)
def test_published_optima_are_proven(read_data, name, columns, criterion, score):
    table = read_data(f"glm/{name}").to_numpy(dtype=float)
    found = rs.select(table[:, 1 : columns + 1], table[:, 0], family="binomial", criterion=criterion, top=1)
    assert found.proven
    assert found.best.score(criterion) == pytest.approx(score, abs=1e-4)
