"""`compare` beyond least squares. The reference values are R 4.2's, from `AIC` and `anova` of `glm` and `glm.nb`."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import regselect as rs

sm = pytest.importorskip("statsmodels.api")
smf, families = sm.formula, sm.families

CARS = rs.datasets.mtcars()
TRIALS = "cbind(gear - 2, 5 - gear)"
FROM_R = {  # the formulas, the options, their AIC, and the test's statistic and p-value
    "logit": (
        "am ~ wt",
        "am ~ wt + hp",
        {"family": "binomial"},
        [23.176084807, 16.059110472],
        9.116974335,
        0.002532484812,
    ),
    "probit": (
        "am ~ wt",
        "am ~ wt + hp",
        {"family": "binomial", "link": "probit"},
        [23.198730005, 15.860507139],
        9.338222866,
        0.0022442305375,
    ),
    "trials": (
        f"{TRIALS} ~ wt",
        f"{TRIALS} ~ wt + C(cyl)",
        {"link": "cloglog"},
        [68.043245395, 71.763726367],
        0.27951902806,
        0.869567329,
    ),
    "offset": (
        "carb ~ hp + offset(log(gear))",
        "carb ~ hp + wt + log(gear)",
        {"family": "poisson"},
        [104.19595351, 105.61143771],
        2.5845158045,
        0.27464994972,
    ),
    "weights": (
        "carb ~ wt",
        "carb ~ wt + hp",
        {"family": "poisson", "weights": "gear"},
        [426.21081205, 385.69930233],
        42.511509716,
        7.0267513336e-11,
    ),
    "gamma": (
        "mpg ~ wt",
        "mpg ~ wt + hp",
        {"family": "gamma"},
        [157.10871759, 145.27526501],
        14.907890725,
        5.8261581323e-04,
    ),
    "negbin": (
        "hp ~ wt",
        "hp ~ wt + qsec",
        {"family": "negbin"},
        [340.36071709, 303.72912472],
        38.631592371,
        5.1183701721e-10,
    ),
}


def first_test(found):
    return found.tests().iloc[0]


@pytest.mark.parametrize("case", FROM_R)
def test_scores_and_tests_equal_r(case):
    *formulas, options, aic, statistic, p_value = FROM_R[case]
    found = rs.compare(formulas, CARS, criterion="aic", **options)
    test = first_test(found)
    assert found.table()["aic"].tolist() == approx(aic, rel=1e-9)
    assert (test.statistic, test.p_value) == approx((statistic, p_value), rel=1e-6)
    assert (test.test, test.df) == (("F", 29) if case == "gamma" else ("likelihood ratio", math.inf))
    for row in found.tests().dropna(subset="critical_f").itertuples():
        assert (row.decision == "smaller") == (row.f < row.critical_f)
    if case != "gamma":
        assert (test.critical_f, test.level) == approx((2, stats.chi2.sf(2 * test.q, test.q)))
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    models = [rs.fit(formula, CARS, **options) for formula in formulas]
    pd.testing.assert_frame_equal(rs.compare(models, criterion="aic").tests(), found.tests())


def test_overdispersed_counts_get_f_tests():
    found = rs.compare(["hp ~ wt", "hp ~ wt + qsec", "hp ~ wt + qsec + C(cyl)"], CARS, family="poisson")
    tests = found.tests().query("rule == 'qaic'").set_index(["smaller", "larger"])
    assert found.criterion == "qaic" and "overdispersion" in str(found)
    assert tests.loc[(1, 2), ["df", "f", "p_value", "critical_f"]].tolist() == approx(
        [27, 94.29918, 2.6549e-10, 2], rel=1e-4, abs=0
    )
    assert tests.loc[(2, 3), ["f", "p_value"]].tolist() == approx([2.13467, 0.13782], rel=1e-4)


def test_the_encompassing_test_is_a_likelihood_ratio():
    tests = rs.compare(["carb ~ wt", "carb ~ qsec"], CARS, family="poisson").encompassing()
    assert tests["statistic"].tolist() == approx([11.110168696, 3.230178092294])
    assert tests["p_value"].tolist() == approx([8.5855681853e-04, 0.072292826486])


STATSMODELS = {
    "Logit": (lambda f: smf.logit(f, CARS), "am"),
    "Probit": (lambda f: smf.probit(f, CARS), "am"),
    "Poisson": (lambda f: smf.poisson(f, CARS, exposure=CARS.gear), "carb"),
    "NegativeBinomial": (lambda f: smf.negativebinomial(f, CARS), "hp"),
    "GLM, trials": (
        lambda f: smf.glm(f, CARS, family=families.Binomial(families.links.CLogLog())),
        "I(gear - 2) + I(5 - gear)",
    ),
    "GLM, labels": (lambda f: smf.glm(f, CARS, family=families.Binomial()), "C(am)"),
    "GLM, weights": (
        lambda f: smf.glm(f, CARS, family=families.Poisson(), var_weights=CARS.gear, offset=CARS.am),
        "carb",
    ),
}


@pytest.mark.parametrize("case", STATSMODELS)
def test_fitted_statsmodels_results(case):
    model_of, response = STATSMODELS[case]
    fits = [model_of(f"{response} ~ {terms}").fit(disp=0, maxiter=500) for terms in ("wt", "wt + drat")]
    found = rs.compare(fits, criterion="aic")
    assert [model.loglik for model in found.models] == approx([fitted.llf for fitted in fits])
    assert first_test(found).statistic == approx(2 * (fits[1].llf - fits[0].llf), abs=1e-5)
    assert found.models[1].coef.tolist() == approx(fits[1].params[:3].tolist(), rel=1e-3)


def test_proportions_with_weights_are_successes_out_of_trials():
    data = CARS.assign(share=(CARS.gear - 2) / 3)
    fitted = smf.glm("share ~ wt", data, family=families.Binomial(), var_weights=np.full(32, 3)).fit()
    found = rs.compare([fitted, f"{TRIALS} ~ wt + hp"], CARS)
    assert found.models[0].score("aic") == approx(68.20188034)


@pytest.mark.parametrize(
    "how", [{"cov_type": "HC0"}, {"cov_type": "cluster", "cov_kwds": {"groups": np.arange(32) // 2}}, {"scale": "X2"}]
)
def test_the_covariance_of_a_statsmodels_glm_is_honoured(how):
    fits = [
        smf.glm(f, CARS, family=families.Poisson()).fit(tol=1e-13, **how) for f in ("hp ~ wt", "hp ~ wt + qsec + am")
    ]
    found = rs.compare(fits)
    theirs = fits[1].wald_test("qsec = 0, am = 0", use_f="scale" in how, scalar=True)
    assert (first_test(found).statistic, first_test(found).p_value) == approx(
        (theirs.statistic, theirs.pvalue), rel=1e-5
    )
    assert found.models[1].std_errors.tolist() == approx(fits[1].bse.tolist(), rel=1e-5)


def test_robust_tests_of_a_poisson_model_with_absorbed_effects():
    formulas = ["carb ~ wt", "carb ~ wt + hp", "carb ~ qsec"]
    for options in {}, {"vcov": "hc1"}:
        absorbed = rs.compare(formulas, CARS, family="poisson", absorb="cyl", **options)
        explicit = rs.compare([f"{formula} + C(cyl)" for formula in formulas], CARS, family="poisson", **options)
        assert absorbed.table()["aic"].tolist() == approx(explicit.table()["aic"].tolist())
        assert first_test(absorbed).f == approx(first_test(explicit).f)
        pd.testing.assert_frame_equal(absorbed.encompassing(), explicit.encompassing())
    mixed = rs.compare(["carb ~ wt", "carb ~ wt | cyl", "carb ~ wt | gear"], CARS, family="poisson")
    explicit = rs.compare(["carb ~ wt", "carb ~ wt + C(cyl)", "carb ~ wt + C(gear)"], CARS, family="poisson")
    assert mixed.tests()["f"].tolist() == approx(explicit.tests()["f"].tolist())
    pd.testing.assert_frame_equal(mixed.encompassing(), explicit.encompassing())


def test_robust_errors_let_poisson_models_fit_amounts():
    found = rs.compare(["mpg ~ wt", "mpg ~ wt | cyl", "mpg ~ wt + hp | cyl"], CARS, family="poisson", vcov="hc1")
    z = found.models[2].coef["hp"] / found.models[2].std_errors["hp"]
    assert found.tests().query("smaller == 2").statistic.iloc[0] == approx(z**2)


def test_a_model_that_separates_all_rows_has_no_score():
    formulas = ["am ~ wt + qsec", "am ~ wt", "am ~ C(gear)", "am ~ 1"]
    found = rs.compare(formulas, CARS, family="binomial", criterion="aic")
    assert found.table()["aic"].tolist() == approx([math.nan, 23.176084807, 21.27634009, 45.229733277], nan_ok=True)
    assert found.best is found.models[2] and set(found.tests()["larger"]) == {2, 3}
    assert "no score for model 1" in " ".join(found.notes) and "In model 3" in str(found)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)
    with pytest.raises(rs.RegselectError, match="complete separation"):
        rs.compare(["am ~ wt + qsec", "am ~ wt + qsec + hp"], CARS, family="binomial")


def test_families_and_links_against_each_other():
    counts = [rs.fit("hp ~ wt + qsec", CARS, family=family) for family in ("poisson", "negbin")]
    found = rs.compare(counts)
    assert found.table()["aic"].tolist() == approx([353.63315843, 303.72912472])
    assert found.best.family == "negbin" and found.table()["family"].tolist() == ["poisson", "negbin"]
    assert "qaic" not in found.winners and found.tests().empty

    found = rs.compare([rs.fit("am ~ wt", CARS, family="binomial", link="probit"), "am ~ wt"], CARS, family="binomial")
    assert found.table()["aic"].tolist() == approx([23.198730005, 23.176084807])

    found = rs.compare([rs.fit("mpg ~ wt + hp", CARS, family="gamma"), "mpg ~ wt + hp", "log(mpg) ~ wt + hp"], CARS)
    logged = smf.ols("np.log(mpg) ~ wt + hp", CARS).fit().aic + 2 + 2 * np.log(CARS.mpg).sum()
    assert found.table()["aic"].tolist() == approx([145.27526501, 156.6523388, logged])


@pytest.mark.filterwarnings("ignore:The Sqrt link")
def test_refusals():
    poisson, gamma = (
        rs.fit("carb ~ wt", CARS, family="poisson"),
        rs.fit("mpg ~ wt", CARS, family="gamma", weights="gear"),
    )
    logit = smf.logit("am ~ wt", CARS)
    for models, options, message in [
        ([poisson, "carb ~ wt"], {}, "a density and the other a probability"),
        (["carb ~ wt", "I(2 * carb) ~ wt"], {"family": "poisson"}, "cannot put on one scale"),
        ([gamma, "mpg ~ wt"], {"weights": "gear"}, "without weights"),
        ([poisson, poisson], {"family": "negbin"}, "keeps its own"),
        (["carb ~ wt", "carb ~ hp"], {"family": "poisson", "criterion": "sawa"}, "no meaning"),
        ([poisson, smf.glm("carb ~ wt", CARS, family=families.NegativeBinomial(alpha=1)).fit()], {}, "alpha was fixed"),
        ([poisson, smf.glm("carb ~ wt", CARS, family=families.Poisson(families.links.Sqrt())).fit()], {}, "link Sqrt"),
        (
            [poisson, smf.glm("carb ~ wt", CARS, family=families.Poisson(), freq_weights=CARS.gear).fit()],
            {},
            "freq_weights",
        ),
        ([poisson, smf.glm("carb ~ wt", CARS, family=families.Poisson()).fit_constrained("wt = 1")], {}, "constrained"),
        ([poisson, smf.gee("carb ~ wt", "cyl", CARS, family=families.Poisson()).fit()], {}, "of type GEE"),
        ([logit.fit(disp=0), logit.fit_regularized(alpha=1, disp=0)], {}, "penalised"),
    ]:
        with pytest.raises(rs.RegselectError, match=message):
            rs.compare(models, CARS, **options)
