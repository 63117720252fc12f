"""Tables of counts, where a model can have a coefficient for every row."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import regselect as rs

# R's UCBAdmissions: the applicants to six departments at Berkeley.
ADMISSIONS = pd.DataFrame(
    {
        "gender": ["male", "female"] * 6,
        "dept": np.repeat(list("ABCDEF"), 2),
        "admitted": [512, 89, 353, 17, 120, 202, 138, 131, 53, 94, 22, 24],
        "rejected": [313, 19, 207, 8, 205, 391, 279, 244, 138, 299, 351, 317],
    }
)
COUNTS = ADMISSIONS.melt(["gender", "dept"], var_name="outcome", value_name="n")


@pytest.mark.parametrize("method", [rs.select, rs.best_subsets, rs.average, rs.fit])
@pytest.mark.parametrize(
    ("formula", "data", "family", "aic"),
    [
        ("cbind(admitted, rejected) ~ gender * dept", ADMISSIONS, "binomial", 92.93968),
        ("n ~ outcome * gender * dept", COUNTS, "poisson", 207.0597),
    ],
)
def test_the_saturated_model_wins_by_default_with_the_aic_of_r(method, formula, data, family, aic):
    found = method(formula, data, family=family)
    best = getattr(found, "best", found)
    assert (best.n_coefs, best.score()) == (len(data), approx(aic, abs=1e-4))


def test_many_binary_columns_are_no_table():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (16, 14))
    assert rs.select(x, rng.poisson(5, 16), family="poisson").criterion == "ebic"


@pytest.mark.parametrize(("empty", "n_infinite"), [(0, 8), (3, 2), (7, 1)])
def test_a_saturated_model_with_an_empty_cell_is_scored_at_its_limit(empty, n_infinite):
    table = pd.DataFrame(product("ab", "cd", "ef"), columns=list("ABC")).assign(n=[30, 12, 5, 44, 9, 21, 70, 8])
    table.loc[empty, "n"] = 0
    model = rs.fit("n ~ A * B * C", table, family="poisson")
    assert model.loglik == approx(stats.poisson.logpmf(table.n, table.n).sum())
    assert model.predict(table).to_numpy() == approx(table.n, abs=1e-6)
    assert model.coef.isna().sum() == n_infinite


@pytest.mark.parametrize("family", ["poisson", "negbin"])
def test_a_search_goes_on_where_the_full_model_fits_a_few_counts_exactly(family):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((20, 5))
    y = 7 * (x[:, 0] == x[:, 0].max())
    found = rs.select(x, y, family=family)
    assert (found.proven, found.best.terms, found.best.deviance) == (True, ("x0",), 0)


def test_a_reference_level_of_zeros_leaves_intervals_for_the_other_levels():
    data = pd.DataFrame({"f": list("abc") * 20, "y": np.random.default_rng(0).poisson([0, 3, 6] * 20)})
    bounds = rs.average("y ~ f", data, family="poisson").predict_intervals(data.iloc[1:3])
    assert ((bounds["lower"] < [3, 6]) & (bounds["upper"] > [3, 6]) & (bounds["upper"] < 8)).all()


def test_one_huge_count_does_not_hide_the_deviance_of_the_others():
    table = pd.DataFrame({"f": list("abbcc"), "n": [1e13, 0, 0, 1, 9]})
    expected = 2 * (np.log(1 / 5) + 9 * np.log(9 / 5))
    assert rs.fit("n ~ f", table, family="poisson").deviance == approx(expected, rel=0.01)


def test_validation_scores_a_saturated_model_only_where_it_was_chosen():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((9, 6)), 1 + rng.poisson(50 * rng.exponential(size=9))
    table = rs.validate(x, y, family="poisson", criterion="aic", folds=3, seed=1).table()
    assert table["error"].isna().to_dict() == {"aic": False, "full": True, "empty": False}
