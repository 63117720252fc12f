"""Robust standard errors, against statsmodels and pyfixest."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from statsmodels.stats import sandwich_covariance

import regselect as rs
from tests.inference.panel import CASES, REFERENCE, panel

DATA = panel().assign(high=lambda data: (data.y > 0) * 1, size=lambda data: np.exp(data.y / 4))


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("formula", ["y ~ a * b + C(year)", "y ~ a + b - 1"])
@pytest.mark.parametrize("options", [{}, {"vcov": "hc1"}, {"vcov": "hc3"}, {"cluster": "firm"}, {"vcov": "hac"}])
def test_least_squares_equals_statsmodels(formula, weights, options):
    settings = {
        "cluster": {"cov_kwds": {"groups": DATA.firm}},
        "hac": {"cov_kwds": {"maxlags": 5, "use_correction": True}},
    }.get(kind := options.get("vcov", "cluster" if options else "nonrobust"), {})
    model = smf.wls(formula, DATA, weights=DATA.w if weights else 1.0)
    theirs = model.fit(cov_type=kind.upper() if kind.startswith("h") else kind, use_t=True, **settings)
    ours = rs.fit(formula, DATA.assign(row=range(len(DATA))), time="row", weights=weights, **options)
    names = list(ours.coef.index)
    assert ours.cov.to_numpy() == approx(theirs.cov_params().loc[names, names].to_numpy(), rel=1e-8, abs=1e-13)
    for results in theirs, ours.to_statsmodels():
        assert ours.intervals().to_numpy() == approx(results.conf_int().loc[names].to_numpy(), rel=1e-8)
        assert ours.table()["p_value"].tolist() == approx(results.pvalues[names].tolist(), rel=1e-6)


@pytest.mark.parametrize(("formula", "family", "options"), CASES)
def test_absorbed_effects_and_two_way_clusters_equal_pyfixest(formula, family, options):
    expected = json.loads(REFERENCE.read_text())["std_errors"][f"{formula} {options}"]
    assert rs.fit(formula, DATA, family=family, **options).std_errors[["a", "b"]].tolist() == approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    ("response", "family", "link", "theirs"),
    [
        ("high", "binomial", "logit", sm.families.Binomial()),
        ("high", "binomial", "probit", sm.families.Binomial(sm.families.links.Probit())),
        ("high", "binomial", "cloglog", sm.families.Binomial(sm.families.links.CLogLog())),
        ("count", "poisson", "log", sm.families.Poisson()),
        ("size", "gamma", "log", sm.families.Gamma(sm.families.links.Log())),
        ("count", "negbin", "log", None),
    ],
)
def test_other_families_equal_statsmodels(response, family, link, theirs):
    formula, n = f"{response} ~ a + b", len(DATA)
    clustered, white = (
        rs.fit(formula, DATA, family=family, link=link, **o) for o in ({"cluster": "firm"}, {"vcov": "hc1"})
    )
    model = smf.glm(formula, DATA, family=theirs or sm.families.NegativeBinomial(alpha=1 / white.theta))
    start = {"start_params": white.coef, "tol": 1e-14}
    expected = model.fit(cov_type="cluster", cov_kwds={"groups": DATA.firm}, **start).bse
    assert clustered.std_errors.tolist() == approx(expected.tolist(), rel=1e-8)
    expected = model.fit(cov_type="HC0", **start).bse * np.sqrt(n / (n - 3))
    assert white.std_errors.tolist() == approx(expected.tolist(), rel=1e-8)


@pytest.mark.parametrize("vcov", ["iid", "hc1", "hc3"])
def test_absorbed_effects_give_the_errors_of_indicators(vcov):
    absorbed = rs.fit("y ~ a + b | firm + year", DATA, vcov=vcov, weights="w")
    explicit = rs.fit("y ~ a + b + C(firm) + C(year)", DATA, vcov=vcov, weights="w")
    assert absorbed.std_errors.tolist() == approx(explicit.std_errors[["a", "b"]].tolist(), rel=1e-9)
    for name in ("n_coefs", "rss", "r2", "adj_r2", "loglik", "press"):
        assert getattr(absorbed, name) == approx(getattr(explicit, name), rel=1e-9)
    assert absorbed.predict(DATA).tolist() == approx(explicit.predict(DATA).tolist())
    assert absorbed.within_r2 == approx(1 - absorbed.rss / rs.fit("y ~ C(firm) + C(year)", DATA, weights="w").rss)


def test_newey_west_goes_by_unit_and_time_in_any_order():
    data = panel().sort_values(["firm", "year"])
    data = data.assign(year=data.groupby("firm").cumcount())
    ends = np.cumsum(data.groupby("firm").size()).tolist()
    expected = sandwich_covariance.cov_nw_panel(
        smf.ols("y ~ a", data).fit(), 2, list(zip([0, *ends], ends, strict=False))
    )
    ours = rs.fit("y ~ a", data.sample(frac=1, random_state=0), vcov="hac", unit="firm", time="year")
    assert ours.cov.to_numpy() == approx(expected, rel=1e-8)
    by_order = rs.fit("y ~ a", data.sort_values("year", kind="stable"), vcov="hac", unit="firm")
    assert by_order.cov.to_numpy() == approx(expected, rel=1e-8)


def test_clusters_may_be_given_in_any_form():
    expected = rs.fit("y ~ a", DATA, cluster=["firm", "year"]).std_errors.tolist()
    for given in DATA[["firm", "year"]], DATA[["firm", "year"]].to_numpy(), (DATA.firm.astype(str), "year"):
        assert rs.fit("y ~ a", DATA, cluster=given).std_errors.tolist() == approx(expected)
    by_list = rs.fit("y ~ a", DATA, cluster=[f"firm {firm}" for firm in DATA.firm])
    assert by_list.std_errors.tolist() == approx(rs.fit("y ~ a", DATA, cluster="firm").std_errors.tolist())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cluster": np.ones(len(DATA))}, "one cluster"),
        ({"cluster": ["firm", "year", "region"]}, "one or two"),
        ({"cluster": "firm", "vcov": "hc3"}, "Give one"),
        ({"vcov": "hac"}, "'year' starts again"),
        ({"vcov": "robust"}, "'hc1'"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(rs.RegselectError, match=words):
        rs.fit("y ~ a", DATA, **options)


def test_bounds_for_a_new_response_allow_for_the_error_in_absorbed_effects():
    data = DATA.assign(a=DATA.a + 100)
    absorbed, explicit = (
        rs.fit(formula, data) for formula in ("y ~ a + b | firm + year", "y ~ a + b + C(firm) + C(year)")
    )
    ours, theirs = (
        model.predict_intervals(data, observation=True).eval("upper - lower") for model in (absorbed, explicit)
    )
    assert ours.tolist() == approx(theirs.tolist(), rel=0.05)
