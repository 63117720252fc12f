"""`average` beyond least squares with independent errors, beside its slow twin: fit each model that `select` lists."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import regselect as rs
from benchmarks.problems import design
from regselect.inference import averaging

CARS = rs.datasets.mtcars()
BMS = pd.read_csv(Path(__file__).parents[1] / "data" / "zellner_bms.csv", dtype={"g": str}).fillna({"keep": ""})


def panel(n=120, seed=0):
    rng = np.random.default_rng(seed)
    x, _ = design("ar", 4, seed, n)
    data = pd.DataFrame(x, columns=list("abcd")).assign(g=rng.choice(list("pqr"), n), firm=rng.integers(30, size=n))
    eta = 0.3 + 0.4 * data["a"] - 0.2 * data["c"] + 0.4 * (data["g"] == "q")
    data = data.assign(w=rng.integers(1, 4, n), years=rng.uniform(1, 3, n), trials=rng.integers(1, 9, n))
    return data.assign(
        y=eta + rng.standard_normal(n) * (1 + abs(data["b"])),
        yes=rng.binomial(1, expit(eta)),
        hits=rng.binomial(data["trials"], expit(eta)),
        events=rng.negative_binomial(2, 2 / (2 + data["years"] * np.exp(eta))),
        cost=rng.gamma(3, np.exp(eta)),
    )


DATA = panel()
CASES = [
    ("yes ~ a + b + c + g", {"family": "binomial", "weights": "w"}),
    ("yes ~ a + I(2 * a) + c + g - 1", {"family": "binomial", "link": "probit", "max_size": 4}),
    ("hits ~ a + b + c + g", {"trials": "trials", "link": "cloglog", "keep": "b"}),
    ("events ~ a + b + c + g + offset(log(years))", {"family": "poisson", "criterion": "qaic"}),
    ("events ~ a + b + c + offset(log(years))", {"family": "negbin", "requires": {"c": "b"}}),
    ("cost ~ a + b + c + g", {"family": "gamma", "min_size": 2, "criterion": "schwarz"}),
    ("y ~ a + b + c + g | firm", {"weights": "w"}),
    ("events ~ a + b + c | g", {"family": "poisson", "criterion": "aic"}),
    ("y ~ a + b + c + g", {"cluster": "firm"}),
    ("yes ~ a + b + c", {"family": "binomial", "vcov": "hc1"}),
]


@pytest.mark.parametrize(("formula", "options"), CASES)
def test_it_is_the_weighted_mean_of_the_models_of_select(formula, options):
    models, found = rs.select(formula, DATA, top=100, **options).models, rs.average(formula, DATA, **options)
    weights = softmax([-model.score() / 2 for model in models])
    assert (found.exact, found.n_models, found.best) == (True, len(models), models[0])
    np.testing.assert_allclose(found.shares, weights[:10], rtol=1e-5)
    np.testing.assert_allclose(found.inclusion, weights @ [found.inclusion.index.isin(m.terms) for m in models], 1e-5)
    for scale in "response", "link":
        np.testing.assert_allclose(
            found.predict(DATA, scale), weights @ [m.predict(DATA, scale) for m in models], 0, 1e-5
        )
    coefs, errors = (
        pd.DataFrame([getattr(model, name) for model in models], columns=found.coef.index).fillna(0).to_numpy()
        for name in ("coef", "std_errors")
    )
    np.testing.assert_allclose(found.coef, weights @ coefs, atol=1e-5)
    robust = "cluster" in options or "vcov" in options  # these use the full model's residuals in every model
    expected = np.sqrt(weights @ (errors**2 + (coefs - weights @ coefs) ** 2))
    np.testing.assert_allclose(found.std_errors, expected, rtol=0.1 if robust else 1e-4)


@pytest.mark.parametrize(("formula", "options"), CASES[-2:])
def test_one_model_has_its_own_robust_errors(formula, options):
    model = rs.fit(formula, DATA, **options)
    np.testing.assert_allclose(
        rs.average(formula, DATA, keep=model.terms, **options).std_errors, model.std_errors, 1e-5
    )


def many_terms():
    x, _ = design("ar", 11, seed=1, n=200)
    return x, np.random.default_rng(0).binomial(1, expit(x[:, :4] @ [0.6, 0, -0.4, 0.3]))


@pytest.mark.parametrize(
    ("arguments", "options", "kind"),
    [
        (many_terms(), {"family": "binomial", "prior": 0.4}, "_ImportanceAverager"),
        (("y ~ a * g + b + c + d", DATA), {"vcov": "hc1"}, "_ImportanceAverager"),
        (("yes ~ a * g + b + I(2 * b) + c", DATA), {"family": "binomial"}, "_MetropolisAverager"),
        (("cost ~ a + b + c + d + g", DATA), {"family": "gamma", "min_size": 2, "max_size": 2}, "_MetropolisAverager"),
    ],
)
def test_sampling_agrees_with_the_sum_within_its_stated_error(arguments, options, kind, monkeypatch):
    exact = rs.average(*arguments, threads=1, **options)
    advance, used = getattr(averaging, kind).advance, []
    monkeypatch.setattr(getattr(averaging, kind), "advance", lambda *given: used.append(kind) or advance(*given))
    sampled = rs.average(*arguments, draws=480, seed=0, threads=1, **options)
    assert used
    assert (sampled.exact, sampled.proven, sampled.draws) == (False, False, 480)
    assert (abs(sampled.inclusion - exact.inclusion) <= 4 * sampled.inclusion_error + 0.002).all()
    assert sampled.inclusion_error.max() < 0.04
    assert (abs(sampled.coef - exact.coef) <= 4 * sampled.coef_error + 0.1 * exact.std_errors).all()
    new = DATA if isinstance(arguments[0], str) else arguments[0]
    np.testing.assert_allclose(sampled.predict(new), exact.predict(new), 0.05, 0.05)
    assert list(sampled.shares) == sorted(sampled.shares, reverse=True)
    assert "not proven best" in " ".join(str(sampled).split())


def test_a_separated_level_has_no_estimate_and_the_rest_holds():
    data = DATA.assign(yes=DATA["yes"] * (DATA["g"] != "r"))
    models, found = (run("yes ~ a + g", data, family="binomial") for run in (rs.select, rs.average))
    weights = softmax([-model.score() / 2 for model in models.models])
    np.testing.assert_allclose(found.predict(data), weights @ [m.predict(data) for m in models.models], atol=1e-6)
    assert found.coef.isna().tolist() == found.intervals()["lower"].isna().tolist() == [False, False, False, True]
    assert "no finite estimate for g[T.r]" in found.notes[-1]


@pytest.mark.parametrize("run", [rs.average, lambda *given: rs.bootstrap(*given, draws=20, seed=0)])
@pytest.mark.parametrize("terms", ["g * (b + c)", "a * b * c", "a * b | firm", "a + b + I(b^2)", "g + g:b"])
def test_a_main_effect_does_not_depend_on_where_its_partner_is_zero(run, terms):
    data = DATA.assign(y=DATA["y"] + 0.3 * DATA["b"] * (DATA["a"] + DATA["b"] + (DATA["g"] == "q")))
    here, moved = run(f"y ~ {terms}", data), run(f"y ~ {terms}", data.assign(b=data["b"] + 12))
    slopes = here.table().drop(index="Intercept", errors="ignore").select_dtypes("number")
    pd.testing.assert_frame_equal(moved.table().loc[slopes.index, slopes.columns], slopes, rtol=1e-6)
    np.testing.assert_allclose(moved.predict(data.assign(b=data["b"] + 12)), here.predict(data))


def test_a_main_effect_is_the_one_at_its_partners_means():
    data = DATA.assign(b=DATA["b"] + 12)
    found, centred = rs.average("y ~ a * b", data), data[["a", "b"]] - data[["a", "b"]].mean()
    by_hand = rs.average("y ~ a + b + ab", data.assign(ab=centred.prod(axis=1)), requires={"ab": ["a", "b"]})
    np.testing.assert_allclose(found.table().iloc[:, 1:], by_hand.table().iloc[:, 1:])


@pytest.mark.parametrize(("case", "expected"), list(BMS.groupby(["g", "prior", "keep"])))
def test_zellners_prior_agrees_with_bms(case, expected):
    g, prior, keep = case
    options = {"g": g if g.isalpha() else float(g), "prior": None if prior == "uniform" else "beta-binomial"}
    found, expected = rs.average("mpg ~ .", CARS, keep=keep or (), **options), expected.set_index("coefficient")
    table = found.table().loc[expected.index, ["inclusion", "coef", "std_error"]]
    np.testing.assert_allclose(table[["inclusion", "coef"]], expected[["inclusion", "mean"]], rtol=1e-8)
    np.testing.assert_allclose(table["std_error"].drop("Intercept"), expected["sd"].dropna(), rtol=1e-8)
    sampled = rs.average("mpg ~ .", CARS, keep=keep or (), draws=8000, seed=0, **options)
    assert (abs(sampled.inclusion - found.inclusion) <= 5 * sampled.inclusion_error + 1e-9).all()


def test_zellners_intercept_is_the_mean_response_when_the_columns_are_centred():
    x, g = CARS[["wt", "hp"]] - CARS[["wt", "hp"]].mean(), 2.0
    found, model = rs.average(x, CARS["mpg"], g=g, keep=["wt", "hp"]), rs.fit(x, CARS["mpg"])
    error_variance = (g * model.rss + 31 * CARS["mpg"].var()) / (1 + g) / 29
    assert found.table().loc["Intercept", ["coef", "std_error"]].tolist() == pytest.approx(
        [CARS["mpg"].mean(), np.sqrt(error_variance / 32)]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"g": 0}, "positive number"),
        ({"g": "hyper"}, "'uip' or 'bric'"),
        ({"g": 5, "criterion": "aic"}, "weights of its own"),
        ({"g": 5, "vcov": "hc1"}, "weights of its own"),
        ({"g": 5, "family": "gamma"}, "for least squares"),
    ],
)
def test_bad_priors(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.average("mpg ~ wt + hp", CARS, **options)
