import math
import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import regselect as rs

CARS = rs.datasets.mtcars().assign(kind=lambda cars: cars["gear"].map({3: "a", 4: "b", 5: "c"}))


def full_model(formula, data=CARS, **options):
    return rs.best_subsets(formula, data, **options).models[-1]


@pytest.mark.parametrize("weights", [None, "carb"])
@pytest.mark.parametrize(
    "formula", ["mpg ~ kind + wt * hp", "mpg ~ wt + hp - 1", "mpg ~ kind + wt - 1", "np.log(mpg) ~ wt"]
)
def test_a_model_agrees_with_statsmodels(formula, weights):
    model = full_model(formula, weights=weights, convention="statsmodels")
    theirs = smf.wls(formula, CARS, weights=CARS[weights] if weights else 1.0).fit()
    assert list(model.coef) == approx(list(theirs.params))
    assert list(model.std_errors) == approx(list(theirs.bse))
    assert model.predict(CARS).tolist() == approx(theirs.fittedvalues.tolist())
    measures = [model.rss, model.r2, model.adj_r2, model.score("aic"), model.score("schwarz")]
    for fit in theirs, model.to_statsmodels():
        assert measures == approx([fit.ssr, fit.rsquared, fit.rsquared_adj, fit.aic, fit.bic])


def test_to_statsmodels_has_the_rows_of_the_search():
    data = CARS.assign(drat=CARS["drat"].mask(CARS.index < 4), w=CARS["carb"] * (CARS.index != 9))
    best = rs.select("mpg ~ wt + drat", data, weights="w", max_size=1).best
    fit = best.to_statsmodels()
    assert list(fit.resid.index) == [row for row in range(4, 32) if row != 9]
    assert dict(fit.params) == approx(dict(best.coef))
    assert "wt" in str(fit.summary())


def test_to_statsmodels_keeps_columns_in_far_apart_units():
    model = full_model("mpg ~ wt + hp", CARS.assign(wt=CARS["wt"] * 1e-9, hp=CARS["hp"] * 1e9))
    fit = model.to_statsmodels()
    assert list(fit.params) == approx(list(model.coef), rel=1e-9, abs=0)
    assert list(fit.bse) == approx(list(model.std_errors), rel=1e-9, abs=0)


@pytest.mark.parametrize("weights", [np.ones(32), CARS["carb"].to_numpy()])
def test_press_is_the_leave_one_out_error(weights):
    x, y = np.column_stack([np.ones(32), CARS[["wt", "hp"]]]) * weights[:, None] ** 0.5, CARS["mpg"] * weights**0.5
    errors = [y[i] - x[i] @ np.linalg.lstsq(np.delete(x, i, 0), np.delete(y, i))[0] for i in range(32)]
    assert full_model("mpg ~ wt + hp", weights=weights).press == approx(np.sum(np.square(errors)))


def test_press_is_undefined_when_a_row_fits_itself():
    model = full_model("mpg ~ C(carb)")
    assert math.isnan(model.press)
    assert "PRESS undefined" in str(model.summary())


def test_the_summary_has_no_p_values():
    text = " ".join(str(rs.select("mpg ~ .", CARS.drop(columns="kind")).best.summary()).split())
    assert all(part in text for part in ("do not allow for the search", "adj R² 0.8336", "predicted R² 0.7946"))
    assert not re.search(r"\*|p-value|P>|Pr\(", text)


def test_predictions_stay_aligned():
    model = full_model("mpg ~ wt + kind")
    new = CARS.loc[[7, 3, 5], ["wt", "kind"]].assign(wt=[3.0, np.nan, 2.0])
    assert model.predict(new).isna().to_dict() == {7: False, 3: True, 5: False}
    with pytest.raises(rs.RegselectError, match="zebra"):
        model.predict(new.assign(kind="zebra"))


@pytest.mark.parametrize("formula", ["mpg ~ wt * kind + log(hp)", "mpg ~ kind + wt + I(wt^2) - 1"])
def test_every_formula_refits_to_its_model(formula):
    for model in rs.select(formula, CARS, top=20).models:
        again = full_model(model.formula)
        assert (again.n_coefs, again.rss) == (model.n_coefs, approx(model.rss))
