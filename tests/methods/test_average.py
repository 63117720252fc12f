import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import comb, softmax

import regselect as rs
from benchmarks.problems import design

CARS = rs.datasets.mtcars()
TERMS = ["wt", "hp", "C(cyl)", "qsec", "am"]
FORMULA = "mpg ~ " + " + ".join(TERMS)


def test_it_agrees_with_statsmodels_on_every_subset():
    smf = pytest.importorskip("statsmodels.formula.api")
    subsets = [chosen for size in range(6) for chosen in combinations(TERMS, size)]
    fits = [smf.wls(f"mpg ~ {' + '.join(chosen) or 1}", CARS, weights=CARS["carb"]).fit() for chosen in subsets]
    weights = softmax([-fit.aic / 2 for fit in fits])
    coefs, errors = (pd.DataFrame([getattr(fit, name) for fit in fits]).fillna(0) for name in ("params", "bse"))
    found = rs.average(FORMULA, CARS, criterion="aic", weights="carb")
    assert (found.exact, found.n_models, found.inclusion_error.max()) == (True, 32, 0)
    np.testing.assert_allclose(found.inclusion, weights @ [[term in s for term in TERMS] for s in subsets])
    np.testing.assert_allclose(found.shares, np.sort(weights)[::-1][:10])
    np.testing.assert_allclose(sorted(found.coef), sorted(weights @ coefs))
    expected = np.sqrt(weights @ (errors**2 + (coefs - weights @ coefs) ** 2))
    np.testing.assert_allclose(sorted(found.std_errors), sorted(expected))
    np.testing.assert_allclose(found.predict(CARS), weights @ [fit.predict(CARS) for fit in fits])


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("mpg ~ wt * C(cyl) + C(gear) * C(carb) + hp", {}),
        ("mpg ~ wt + I(2 * wt) + hp + qsec + I(hp + qsec)", {"max_size": 2}),
        ("mpg ~ C(cyl) + C(gear) + wt - 1", {"keep": "wt"}),
        ("mpg ~ wt + hp + qsec + drat", {"requires": {"hp": "drat"}, "min_size": 1, "variance": "smallest"}),
    ],
)
def test_it_covers_the_models_of_select(formula, options):
    models = rs.select(formula, CARS, top=1000, **options).models
    weights, found = softmax([-model.score() / 2 for model in models]), rs.average(formula, CARS, **options)
    assert found.n_models == len(models)
    np.testing.assert_allclose(found.predict(CARS), weights @ [model.predict(CARS) for model in models])
    coefs = pd.DataFrame([model.coef for model in models], columns=found.coef.index).fillna(0)
    highest = found.coef.index.str.contains(":") | ("*" not in formula)  # main effects are centred
    np.testing.assert_allclose(found.coef[highest], (weights @ coefs)[highest], atol=1e-9)


@pytest.mark.parametrize(
    ("prior", "odds"),
    [
        (0.2, lambda size: 0.25**size),
        ("beta-binomial", lambda size: 1 / comb(3, size)),
        (lambda size: size != 1, lambda size: size != 1),
    ],
)
def test_a_prior_counts_free_terms_only(prior, odds):
    options = {"keep": ["cyl", "disp"], "criterion": "schwarz"}
    models = rs.select("mpg ~ cyl + disp + wt + hp + C(gear)", CARS, **options).models
    weights = np.array([np.exp(-model.score() / 2) * odds(len(model.terms) - 2) for model in models])
    found = rs.average("mpg ~ cyl + disp + wt + hp + C(gear)", CARS, prior=prior, **options)
    expected = weights @ [[term in model.terms for term in found.inclusion.index] for model in models] / weights.sum()
    np.testing.assert_allclose(found.inclusion, expected)


@pytest.mark.parametrize("draws", [None, 100])
def test_one_model_gives_its_own_intervals(draws):
    found = rs.average("mpg ~ wt + hp", CARS, keep=["wt", "hp"], draws=draws)
    pytest.importorskip("statsmodels")
    np.testing.assert_allclose(
        found.intervals(0.9, method="unconditional"), found.models[0].to_statsmodels().conf_int(0.1)
    )


def test_the_smallest_perfect_fit_takes_all_the_weight():
    x, _ = design("ar", 6, seed=0, n=30)
    found = rs.average(x, 1 + 2 * x[:, 1] - x[:, 4])
    np.testing.assert_allclose(found.coef, [1, 0, 2, 0, 0, -1, 0], atol=1e-12)
    assert found.shares == (1.0,)
    assert "exact function" in found.notes[-1]


def test_many_tasks_agree_with_sampling():
    x, y = design("eq", 22, seed=1, n=80)
    exact, sampled = rs.average(x, y), rs.average(x, y, draws=20_000, seed=0)
    assert (exact.n_models, sampled.exact, sampled.draws) == (2**22, False, 20_000)
    assert (abs(sampled.inclusion - exact.inclusion) <= 5 * sampled.inclusion_error + 1e-3).all()
    assert (abs(sampled.coef - exact.coef) <= 5 * sampled.coef_error + 1e-3).all()
    np.testing.assert_allclose(sampled.std_errors, exact.std_errors, rtol=0.1)


def test_more_columns_than_rows():
    x, y = design("weak", 60, seed=0, n=30)
    found = rs.average(x, y, criterion="ebic", max_size=2)
    assert found.n_models == 1 + 60 + comb(60, 2)
    assert found.models[0] == rs.select(x, y, criterion="ebic", max_size=2).best


def test_without_time_for_the_sum_it_samples_and_says_so():
    found = rs.average(*design("eq", 28, seed=0, n=80), time_limit=0, seed=0)
    assert not found.exact
    assert found.inclusion_error.max() > 0.01
    assert "stopped early" in found.notes[-1]


def test_the_result_pickles_prints_and_keeps_rows_aligned():
    found = pickle.loads(pickle.dumps(rs.average(FORMULA, CARS, prior=lambda size: 1)))
    assert max(map(len, str(found).splitlines())) <= 80
    assert found.table().loc["wt", "inclusion"] == found.inclusion["wt"]
    assert found.predict(CARS.assign(wt=CARS["wt"].mask(CARS.index == CARS.index[2]))).isna().tolist()[1:4] == [0, 1, 0]
    coef = found.coef
    coef["wt"] = 0
    assert found.coef["wt"] != 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "cp"}, "scale of the likelihood"),
        ({"criterion": lambda rss, k: rss + k}, "scale of the likelihood"),
        ({"criterion": "all"}, "one criterion"),
        ({"prior": 1.5}, "between 0 and 1"),
        ({"prior": lambda size: -1}, "0 or more"),
        ({"draws": 0}, "draws must"),
        ({"seed": -1}, "seed must"),
        ({"min_size": 1, "max_size": 1}, "no model"),
        ({"min_size": 1, "max_size": 1, "draws": 50}, "no model"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.average("mpg ~ C(cyl) + C(gear)", CARS, **options)
