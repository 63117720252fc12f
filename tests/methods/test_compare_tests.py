"""Robust tests, absorbed effects, offsets, transformed responses and pairs that are not nested."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import regselect as rs
from regselect.display.export import to_json

sm = pytest.importorskip("statsmodels.api")
ols, wls = sm.formula.ols, sm.formula.wls


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"firm": np.repeat(np.arange(30), 6), "year": np.tile(np.arange(6), 30)})
    shock = rng.normal(size=30)[frame.firm]
    frame = frame.assign(**{name: rng.normal(size=180) + rng.normal(size=30)[frame.firm] for name in "abc"})
    frame = frame.assign(y=frame.a + 0.1 * frame.b + shock + rng.normal(size=180), w=rng.uniform(1, 3, 180))
    return frame.assign(sector=frame.firm // 10).drop(index=[3, 50, 51])


def pairs(found):
    """Each nested pair's q, df, F and p."""
    rows = found.tests().drop_duplicates(["smaller", "larger"])
    return {(row.smaller, row.larger): (row.q, row.df, row.f, row.p_value) for row in rows.itertuples()}


def wald(fitted, hypothesis):
    test = fitted.f_test(hypothesis)
    return approx((test.df_num, test.df_denom, test.fvalue, test.pvalue), rel=1e-8)


def anova(smaller, larger):
    f, p_value, q = larger.compare_f_test(smaller)
    return approx((q, larger.df_resid, f, p_value), rel=1e-8)


def encompassing(found):
    return {(r.model, r.rival): (r.q, r.df, r.f, r.p_value) for r in found.encompassing().itertuples()}


ERRORS = {
    "hc1": lambda data: ({"vcov": "hc1"}, {"cov_type": "HC1"}),
    "hc3": lambda data: ({"vcov": "hc3"}, {"cov_type": "HC3"}),
    "cluster": lambda data: ({"cluster": "firm"}, {"cov_type": "cluster", "cov_kwds": {"groups": data.firm}}),
}


@pytest.mark.parametrize("kind", ERRORS)
def test_robust_tests_however_they_are_asked_for(panel, kind):
    ours, theirs = ERRORS[kind](panel)
    formulas = ["y ~ a", "y ~ a + b + c", "y ~ b + C(sector)"]
    fits = [ols(formula, panel).fit(**theirs) for formula in formulas]
    both = ols("y ~ a + b + C(sector)", panel).fit(**theirs)
    for found in (
        rs.compare(formulas, panel, **ours),
        rs.compare(fits),
        rs.compare([rs.fit(formula, panel, **ours) for formula in formulas]),
        rs.compare([rs.fit(formula, panel) for formula in formulas], panel, **ours),
        rs.compare([ols(formula, panel).fit() for formula in formulas], **ours),
        rs.compare(rs.compare(fits).models),
    ):
        assert found.criterion == "wald" and set(found.tests()["test"]) == {"Wald"}
        assert pairs(found) == {(1, 2): wald(fits[1], "b = 0, c = 0")}
        assert encompassing(found)[3, 1] == wald(both, "a = 0")
        for model, fitted in zip(found.models, fits, strict=True):
            assert model.std_errors.to_dict() == approx(fitted.bse.to_dict(), rel=1e-8)


@pytest.mark.parametrize(
    "theirs",
    [
        {"cov_type": "HC0"},
        {"cov_type": "HAC", "cov_kwds": {"maxlags": 9}},
        {"cov_type": "hac-panel", "cov_kwds": {"maxlags": 2, "groups": np.arange(177) // 6}},
    ],
    ids=lambda theirs: theirs["cov_type"],
)
def test_a_covariance_that_only_statsmodels_has(panel, theirs):
    fits = [wls(formula, panel, weights=panel.w).fit(**theirs) for formula in ("y ~ a", "y ~ a + C(sector)", "y ~ b")]
    found = rs.compare(fits)
    assert pairs(found) == {(1, 2): wald(fits[1], "C(sector)[T.1] = 0, C(sector)[T.2] = 0")}
    assert theirs["cov_type"] in str(found)
    assert set(found.encompassing()["test"]) == {"Wald"}  # never the usual F in its place


def test_one_robust_model_makes_the_test_of_its_pair_robust(panel):
    clustered = rs.fit("y ~ a", panel, cluster="firm")
    larger = ols("y ~ a + b", panel).fit(cov_type="cluster", cov_kwds={"groups": panel.firm})
    assert pairs(rs.compare([clustered, "y ~ a + b"], panel)) == {(1, 2): wald(larger, "b = 0")}


def test_clusters_as_labels_and_in_two_ways(panel):
    formulas = ["y ~ a", "y ~ a + b"]
    expected = pairs(rs.compare(formulas, panel, cluster=["firm", "year"]))
    groups = panel[["firm", "year"]].to_numpy()
    fits = [ols(formula, panel).fit() for formula in formulas]
    assert pairs(rs.compare(fits, cluster=groups)) == {(1, 2): approx(expected[1, 2])}
    own = [ols(formula, panel).fit(cov_type="cluster", cov_kwds={"groups": groups}) for formula in formulas]
    assert pairs(rs.compare(own)) == {(1, 2): wald(own[1], "b = 0")}


def test_clusters_are_found_by_row_label_or_refused(panel):
    models = [rs.fit(formula, panel[10:]) for formula in ("y ~ a", "y ~ a + b")]
    expected = pairs(rs.compare(["y ~ a", "y ~ a + b"], panel[10:], cluster="firm"))
    assert pairs(rs.compare(models, panel[::-1], cluster="firm")) == {(1, 2): approx(expected[1, 2])}
    for data in None, panel[20:], panel[::-1].reset_index(drop=True):
        with pytest.raises(rs.RegselectError, match="Pass the data"):
            rs.compare(models, data, cluster="firm")


def test_a_robust_test_of_any_restriction(panel):
    larger = ols("y ~ a + b + c", panel).fit(cov_type="HC1")
    formulas = ["y ~ a + b + c", "y ~ I(a + 2 * b)", "y ~ b + offset(a)", "y ~ a + b - 1"]
    assert pairs(rs.compare(formulas, panel, vcov="hc1")) == {
        (2, 1): wald(larger, "b = 2 * a, c = 0"),
        (3, 1): wald(larger, "a = 1, c = 0"),
        (4, 1): wald(larger, "Intercept = 0, c = 0"),
    }


def test_too_few_clusters_give_no_test(panel):
    found = rs.compare(["y ~ 1", "y ~ a + b + c"], panel, cluster="sector")
    assert math.isnan(pairs(found)[1, 2][2]) and "singular" in str(found) and "only 3 clusters" in str(found)
    with pytest.raises(rs.RegselectError, match="one cluster"):
        rs.compare(["y ~ a", "exp(y) ~ a"], panel.assign(sector=1), cluster="sector")


def test_the_wald_criterion_is_the_robust_test(panel):
    found = rs.compare(["y ~ a", "y ~ a + b + c"], panel, vcov="hc1")
    rules = found.tests().set_index("rule")
    assert found.table()["wald"].tolist() == approx([2 * rules.f["wald"] + 4, 8])
    assert rules.critical_f.dropna().to_dict() == {"wald": 2}
    with pytest.raises(rs.RegselectError, match="differ in their intercept, offset or absorbed effects"):
        rs.compare(["y ~ a", "y ~ a | firm"], panel, criterion="wald")


@pytest.mark.parametrize("weights", [None, "w"])
def test_absorbed_effects_equal_indicators(panel, weights):
    formulas = {
        "y ~ a": "y ~ a",
        "y ~ a | sector": "y ~ a + C(sector)",
        "y ~ a | firm": "y ~ a + C(firm)",
        "y ~ a + b | firm + year": "y ~ a + b + C(firm) + C(year)",
        "y ~ a + c + C(year) | firm": "y ~ a + c + C(year) + C(firm)",
        "y ~ b | year": "y ~ b + C(year)",
        "y ~ a + b + C(sector)": "y ~ a + b + C(sector)",
        "y ~ year + sector": "y ~ year + sector",
    }
    absorbed, explicit = (rs.compare(list(each), panel, weights=weights) for each in (formulas, formulas.values()))
    scores = ["n_coefs", "rss", "r2", "sawa", "aic", "aicc", "schwarz", "cp"]
    pd.testing.assert_frame_equal(absorbed.table()[scores], explicit.table()[scores])
    assert {(1, 2), (2, 3), (2, 7), (6, 4), (8, 5)} < pairs(absorbed).keys()
    assert pairs(absorbed) == {pair: approx(test) for pair, test in pairs(explicit).items()}
    pd.testing.assert_frame_equal(absorbed.encompassing(), explicit.encompassing())


def test_shared_effects_score_as_in_a_search(panel):
    found = rs.compare(["y ~ a", "y ~ a + b + c"], panel, absorb=["firm", "year"], cluster="firm")
    searched = rs.select("y ~ a + b + c | firm + year", panel, cluster="firm")
    by_terms = {model.terms: model for model in searched.models}
    for model in found.models:
        for name in "wald", "ebic", "sawa":
            assert model.score(name) == approx(by_terms[model.terms].score(name))
    beta, cov = found.models[1].coef[1:], found.models[1].cov.iloc[1:, 1:]
    assert pairs(found)[1, 2][:3] == approx((2, 29, beta @ np.linalg.solve(cov, beta) / 2))


def test_robust_tests_across_absorbed_effects(panel):
    larger = ols("y ~ a + b + C(year)", panel).fit(cov_type="HC1")
    found = rs.compare(["y ~ a | year", "y ~ a + b + C(year)", "y ~ a + b | year", "y ~ a"], panel, vcov="hc1")
    assert pairs(found)[1, 2] == wald(larger, "b = 0") == pairs(found)[1, 3]
    assert math.isnan(pairs(found)[4, 1][2]) and "absorbed effects have no robust covariance" in str(found)


def test_the_encompassing_test(panel):
    formulas = ["y ~ a + c", "y ~ b + c + C(sector)"]
    first, second, both = (ols(formula, panel).fit() for formula in [*formulas, "y ~ a + b + c + C(sector)"])
    found = rs.compare(formulas, panel)
    assert encompassing(found) == {(1, 2): anova(first, both), (2, 1): anova(second, both)}
    assert f"Model 1 against model 2: F(3, 171) = {both.compare_f_test(first)[0]:.5g}" in str(found)
    assert json.loads(to_json(found.to_dict()))["encompassing"][1]["q"] == 1
    assert rs.compare(["y ~ a + b", "y ~ I(a - b) + b"], panel).encompassing().empty


@pytest.mark.parametrize("robust", [False, True])
def test_the_encompassing_test_of_two_offsets(panel, robust):
    found = rs.compare(["y ~ c + offset(a)", "y ~ c + offset(b)"], panel, vcov="hc1" if robust else "iid")
    both = ols("I(y - a) ~ c + d", panel.assign(d=panel.b - panel.a)).fit(cov_type="HC1" if robust else "nonrobust")
    assert encompassing(found) == {(1, 2): wald(both, "d = 0"), (2, 1): wald(both, "d = 1")}


def test_among_many_models_only_the_best_is_set_against_the_others(panel):
    found = rs.compare([f"y ~ I(a + {shift} * b)" for shift in range(13)], panel)
    assert {frozenset(pair) for pair in encompassing(found)} == {frozenset([1, other]) for other in range(2, 14)}


@pytest.mark.parametrize("convention", ["r", "statsmodels", "sas"])
def test_a_response_against_its_logarithm(convention):
    cars = rs.datasets.mtcars()
    logged = ols("np.log(mpg) ~ wt + hp", cars).fit()
    lognormal = stats.lognorm(math.sqrt(logged.ssr / 32), scale=np.exp(logged.fittedvalues)).logpdf(cars.mpg).sum()
    plain = ols("mpg ~ wt", cars).fit()
    for models in (
        ["mpg ~ wt", "log(mpg) ~ wt + hp"],
        [plain, logged],
        [rs.fit("mpg ~ wt", cars), "log10(mpg) ~ wt + hp"],
    ):
        found = rs.compare(models, cars, convention=convention)
        table = found.table()
        assert (table["loglik"] + table["log_jacobian"]).tolist() == approx([plain.llf, lognormal])
        assert table["delta_aic"][1] == approx(2 * (lognormal - plain.llf) - 2)
        assert found.models[1].score("auto") == found.models[1].score() == table["aicc"][2]
        assert found.best is found.models[1] and "Jacobian" in str(found)
        assert set(found.winners) == {"aic", "aicc", "schwarz", "ebic", "hq", "bayes_risk"}
        assert found.tests().empty and found.encompassing().empty


def test_a_change_of_units_changes_no_score(panel):
    found = rs.compare(["y ~ a", "I(100 * y + 3) ~ a", "I(-y / 7) ~ a"], panel, weights="w")
    assert found.table()["schwarz"].tolist() == approx([found.models[0].score("schwarz")] * 3)


def test_responses_that_cannot_be_put_on_one_scale():
    cars = rs.datasets.mtcars()
    for models, options, message in [
        (["mpg ~ wt", "log(mpg) ~ wt"], {"criterion": "cp"}, "'cp' cannot compare .* Choose from 'aic'"),
        (["mpg ~ wt", "log(mpg) ~ wt"], {"criterion": lambda rss, k: rss + k}, "cannot compare"),
        (["mpg ~ wt", "I(mpg > 20) ~ wt"], {}, "different scales"),
        (["I(carb - 1) ~ wt", "sqrt(carb - 1) ~ wt"], {}, "zero or infinite"),
    ]:
        with pytest.raises(rs.RegselectError, match=message):
            rs.compare(models, cars, **options)
