"""The families through the public functions: R's values, the defaults, and the refusals."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx

import regselect as rs

CARS = rs.datasets.mtcars()


def simulated(seed, n=300):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((n, 4)), columns=list("abcd")).assign(m=rng.integers(1, 12, n))
    mean, frailty = np.exp(1 + data.a / 2), rng.gamma(2, 1 / 2, n)
    return data.assign(
        plain=rng.poisson(mean),
        spread=rng.poisson(mean * frailty),
        amount=mean * frailty,
        yes=rng.random(n) < mean / (3 + mean),
        hits=rng.binomial(data.m, mean / (3 + mean)),
        clumped=rng.binomial(data.m, rng.beta(mean / 3, 1)),
    )


@pytest.mark.parametrize(
    ("formula", "options", "aic"),
    [
        ("am ~ wt + hp", {"family": "binomial"}, 16.05911047),
        ("am ~ wt", {"family": "binomial", "link": "probit"}, 23.19873001),
        ("am ~ factor(gear)", {"family": "binomial"}, 21.27634009),
        ("cbind(gear - 2, 5 - gear) ~ wt", {}, 68.20188034),
        ("I(gear - 2) ~ wt", {"trials": np.full(32, 3)}, 68.20188034),
        ("carb ~ hp + offset(log(gear))", {"family": "poisson"}, 104.19595351),
        ("carb ~ hp", {"family": "poisson", "offset": np.log(CARS.gear)}, 104.19595351),
        ("mpg ~ wt + hp", {"family": "gamma"}, 145.27526501),
        ("hp ~ wt + qsec", {"family": "negbin"}, 303.72912472),
    ],
)
def test_scores_equal_those_of_r(formula, options, aic):
    fitted, searched = rs.fit(formula, CARS, **options), rs.best_subsets(formula, CARS, **options).models[-1]
    assert (fitted.score("aic"), searched.score("aic")) == approx((aic, aic), abs=2e-6)
    n_parameters = fitted.n_coefs + (fitted.family in ("gamma", "negbin"))
    assert -2 * fitted.loglik + 2 * n_parameters == approx(aic, abs=2e-6)
    assert (searched.deviance, searched.r2) == approx((fitted.deviance, fitted.r2))
    assert math.isnan(fitted.rss)


def test_estimates_equal_those_of_r():
    logit = rs.fit("am ~ wt + hp", CARS, family="binomial")
    assert [*logit.coef, logit.score("schwarz")] == approx([18.86629872, -8.08347518, 0.03625560, 20.45631818])
    assert rs.fit("mpg ~ wt + hp", CARS, family="gamma").deviance == approx(0.36816083)
    assert rs.fit("hp ~ wt + qsec", CARS, family="negbin").theta == approx(40.42027577, rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("yes ~ a + b", {"family": "binomial", "link": "cloglog"}),
        ("hits ~ a + b", {"trials": "m"}),
        ("plain ~ a + b + offset(log(m))", {"family": "poisson", "weights": "m", "criterion": "aic"}),
        ("spread ~ a + b", {"family": "poisson"}),
        ("spread ~ a + b", {"family": "negbin"}),
        ("amount ~ a + b", {"family": "gamma", "weights": "m"}),
    ],
)
def test_a_model_agrees_with_its_statsmodels_twin(formula, options):
    data = simulated(0)
    model = rs.fit(formula, data, **options)
    theirs = model.to_statsmodels()
    assert [*model.coef, *model.std_errors, model.deviance] == approx([*theirs.params, *theirs.bse, theirs.deviance])
    assert model.predict(data).tolist() == approx(theirs.fittedvalues.tolist())
    assert model.predict(data, scale="link").tolist() == approx(theirs.family.link(theirs.fittedvalues).tolist())


def test_a_factor_with_two_levels_implies_the_binomial_family():
    data = simulated(1).assign(outcome=lambda data: data.yes.map({True: "ill", False: "well"}))
    found = rs.select("outcome ~ a + b + c", data)
    assert (found.best.family, found.criterion) == ("binomial", "aicc")
    assert any("is 'well', not 'ill'" in note for note in found.notes)
    expected = 1 - rs.select("yes ~ a + b + c", data, family="binomial").best.predict(data)
    assert found.best.predict(data).tolist() == approx(expected.tolist())


@pytest.mark.parametrize(("response", "family"), [("am", "binomial"), ("carb", "poisson")])
def test_with_no_family_numbers_get_least_squares_and_a_note(response, family):
    found = rs.select(f"{response} ~ wt + hp", CARS)
    assert found.best.family == "gaussian"
    assert any(f"family='{family}'" in note for note in found.notes)
    assert not rs.select(f"{response} ~ wt + hp", CARS, family="gaussian").notes


@pytest.mark.parametrize(
    ("response", "options", "criterion"),
    [
        ("plain", {"family": "poisson"}, "aicc"),
        ("spread", {"family": "poisson"}, "qaic"),
        ("plain", {"family": "poisson", "variance": 2.0}, "qaic"),
        ("spread", {"family": "negbin"}, "aicc"),
        ("hits", {"trials": "m"}, "aicc"),
        ("clumped", {"trials": "m"}, "qaic"),
    ],
)
def test_auto_allows_for_plain_overdispersion(response, options, criterion):
    assert {rs.select(f"{response} ~ a + b", simulated(seed), **options).criterion for seed in range(5)} == {criterion}


def test_quasi_aic_and_its_standard_errors():
    data = simulated(2)
    full = smf.glm("spread ~ a + b + c + d", data, family=sm.families.Poisson()).fit()
    dispersion, best = (
        full.pearson_chi2 / full.df_resid,
        rs.select("spread ~ a + b + c + d", data, family="poisson").best,
    )
    own = smf.glm(best.formula, data, family=sm.families.Poisson()).fit()
    assert best.score() == approx(own.deviance / dispersion + 2 * best.n_coefs)
    assert best.std_errors.tolist() == approx((own.bse * dispersion**0.5).tolist())
    assert any("'qaic'" in note for note in rs.select("spread ~ a", data, family="poisson", criterion="aic").notes)


def test_under_separation_the_coefficients_that_exist_are_reported():
    data = simulated(3).assign(rare=lambda data: (data.plain == 0) & (data.b > 0))
    model, rest = (
        rs.fit("plain ~ a + rare", data, family="poisson"),
        rs.fit("plain ~ a", data[~data.rare], family="poisson"),
    )
    assert model.coef.tolist() == approx([*rest.coef, math.nan], nan_ok=True)
    assert model.std_errors.tolist() == approx([*rest.std_errors, math.nan], nan_ok=True)
    assert "no finite estimate for rare" in model.notes[-1]
    assert model.predict(data[data.rare]).max() < 1e-8


def test_a_column_that_gives_the_answer_away_is_left_out_and_named():
    data = simulated(4).assign(leak=lambda data: data.yes + data.c / 100)
    found = rs.select("yes ~ a + b + leak", data, family="binomial")
    assert found.proven and all("leak" not in model.terms for model in found.models)
    assert any("smallest one found has leak" in note for note in found.notes)
    assert "leak" not in rs.stepwise("yes ~ a + b + leak", data, family="binomial", direction="backward").best.terms
    with pytest.raises(rs.RegselectError, match=r"complete separation\) by leak"):
        rs.fit("yes ~ a + leak", data, family="binomial")


@pytest.mark.parametrize(
    ("response", "family"),
    [("plain", "poisson"), ("spread", "poisson"), ("spread", "negbin"), ("amount", "gamma"), ("yes", "binomial")],
)
def test_prediction_intervals_hold_new_responses(response, family):
    held = []
    for seed in range(10):
        new, model = simulated(100 + seed), rs.fit(f"{response} ~ a + b", simulated(seed, 100), family=family)
        bounds = model.predict_intervals(new, observation=True)
        held.append(new[response].astype(float).between(bounds["lower"], bounds["upper"]).mean())
    assert 0.93 < np.mean(held) < (0.97 if family == "gamma" else 1.001 if family == "binomial" else 0.995)


def test_a_pickled_result_holds_no_rows():
    data = simulated(5, 20_000)
    found = rs.select("yes ~ a + b + c", data, family="binomial")
    assert len(stored := pickle.dumps(found)) < 30_000
    assert str(pickle.loads(stored)) == str(found)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("gear ~ wt", {"family": "binomial"}, "is 4 in row 1. It must be 0 or 1"),
        ("gear ~ wt", {"trials": "carb"}, "between 0 and the trials"),
        ("wt ~ hp", {"trials": "hp"}, "2.62 out of 110 in row 1"),
        ("I(carb - 2) ~ wt", {"family": "poisson"}, "cannot be negative"),
        ("mpg ~ wt", {"family": "poisson"}, "whole number.*vcov='hc1'"),
        ("mpg ~ wt", {"family": "negbin", "vcov": "hc1"}, "whole number"),
        ("am ~ wt", {"family": "gamma"}, "positive"),
        ("carb ~ wt", {"family": "poisson", "trials": "hp"}, "family='binomial'"),
        ("carb ~ wt", {"family": "gaussian", "trials": "hp"}, "family='binomial'"),
        ("am ~ wt", {"family": "binomial", "criterion": "sawa"}, "'sawa' has no meaning for logistic"),
        ("am ~ wt", {"family": "binomial", "criterion": "qaic"}, "no estimate of the dispersion"),
        ("mpg ~ wt", {"criterion": "qaic"}, "no meaning for linear"),
        ("mpg ~ wt", {"family": "gamma", "variance": 2}, "no meaning"),
        ("am ~ wt", {"family": "binomial", "convention": "sas"}, "least squares alone"),
        ("am ~ wt", {"link": "probit"}, "no link 'probit'"),
        ("am ~ wt", {"family": "logistic"}, "Unknown family"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(rs.RegselectError, match=words):
        rs.select(formula, CARS, **options)


def test_a_poisson_response_that_is_not_whole_is_selected_alike_in_any_units():
    data = simulated(6).assign(few=lambda data: data.index % 4)
    small, large = (
        rs.select(f"I(amount * {unit}) ~ a + b + c", data, family="poisson", cluster="few") for unit in (0.001, 9)
    )
    assert (small.criterion, small.best.terms) == ("qaic", large.best.terms)


def test_bounds_for_a_count_allow_for_overdispersion_whatever_chose_the_model():
    data = simulated(7, 2000)
    for options in {"vcov": "hc1"}, {"criterion": "aic"}:
        bounds = rs.select("spread ~ a", data, family="poisson", **options).best.predict_intervals(
            data, observation=True
        )
        assert data.spread.between(bounds["lower"], bounds["upper"]).mean() > 0.95


@pytest.mark.parametrize("vcov", ["iid", "hc1"])
def test_separated_rows_get_bounds_that_say_nothing(vcov):
    data = simulated(3).assign(rare=lambda data: (data.plain == 0) & ~data.yes & (data.b > 0))
    row = data[data.rare][:1]
    counts = rs.fit("plain ~ a + rare", data, family="poisson", vcov=vcov).predict_intervals(row, observation=True)
    chance = rs.fit("yes ~ a + rare", data, family="binomial", vcov=vcov).predict_intervals(row)
    assert [*counts.iloc[0, 1:], *chance.iloc[0, 1:]] == approx([0, math.inf, 0, 1])
    with pytest.raises(rs.RegselectError, match="no finite estimate"):
        rs.select("yes ~ a + rare", data, family="binomial", treatment="rare")


def test_weights_whose_scale_matters_get_a_note():
    assert any("sampling" in note for note in rs.fit("yes ~ a", simulated(0), family="binomial", weights="m").notes)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_every_family_says_which_level_of_the_response_counts(family):
    cars = CARS.assign(am=CARS.am.map({0: "automatic", 1: "manual"}))
    assert "'manual', not 'automatic'" in rs.fit("am ~ wt", cars, family=family).notes[0]


@pytest.mark.parametrize(
    ("formula", "keep", "cause"), [("am ~ wt + leak", "leak", "leak"), ("cbind(carb, none) ~ wt", (), "the intercept")]
)
def test_a_search_says_when_every_model_is_separated(formula, keep, cause):
    with pytest.raises(rs.RegselectError, match=f"predicted perfectly by {cause}"):
        rs.select(formula, CARS.assign(leak=CARS.am, none=0), family="binomial", keep=keep)


def test_validation_names_a_column_that_gives_the_answer_away():
    checked = rs.validate("am ~ hp + leak", CARS.assign(leak=CARS.am), family="binomial", folds=3, seed=1)
    assert "has leak" in checked.notes[0]


def test_the_implied_test_is_a_z_test():
    assert "|z| > 1.41" in str(rs.select("carb ~ hp + wt", CARS, family="poisson", criterion="aic"))


@pytest.mark.parametrize(
    ("response", "family"), [("carb", "poisson"), ("carb", "negbin"), ("mpg", "gamma"), ("am", "binomial")]
)
def test_an_exposure_without_its_logarithm_is_refused(response, family):
    with pytest.raises(rs.RegselectError, match=r"from 71.1 to 472.*offset\(log\(years\)\)"):
        rs.select(f"{response} ~ wt + offset(disp)", CARS, family=family)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negbin", "gamma"])
def test_a_ranking_has_the_r2_of_each_models_own_fit(family):
    found = rs.select("hp ~ wt + qsec + offset(log(gear))", CARS, family=family, weights="carb", criterion="aic")
    for model in found.models:
        fit = model._estimates.fit
        assert model.r2 == pytest.approx(1 - fit.deviance / fit.null_deviance, abs=1e-9)


def test_printing_a_ranking_fits_only_the_winner():
    found = rs.select("vs ~ wt + drat + gear", CARS, family="binomial")
    assert "adj deviance R²" in str(found)
    assert ["fit" in vars(model._estimates) for model in found.models[1:]] == [False] * 7
