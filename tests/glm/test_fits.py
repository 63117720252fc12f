from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from regselect import best_subsets, datasets
from regselect.glm.careful import CarefulSolver
from regselect.glm.fitter import Fitter
from regselect.glm.kernels.losses import LOGISTIC
from regselect.glm.likelihood import GlmLikelihood
from regselect.glm.response import Response
from regselect.layout import Layout
from tests.glm.brute import FAMILIES, KINDS, Case

CARS = datasets.mtcars()


def fitted(family, link, x, y, **extras):
    x = np.asarray(x, dtype=float).reshape(len(y), -1)
    layout = Layout(np.arange(x.shape[1]), x.shape[1])
    likelihood = GlmLikelihood.of(family, link, x, np.asarray(y), layout, **extras)
    return likelihood, likelihood.fit(layout.term_of, True)


@pytest.mark.parametrize(
    ("family", "link", "x", "y", "extras", "aic"),
    [
        ("binomial", "logit", CARS[["wt", "hp"]], CARS.am, {}, 16.05911047),
        ("binomial", "probit", CARS.wt, CARS.am, {}, 23.19873001),
        ("binomial", "logit", np.c_[CARS.gear == 4, CARS.gear == 5], CARS.am, {}, 21.27634009),
        ("binomial", "logit", CARS.wt, CARS.gear - 2, {"trials": np.full(32, 3)}, 68.20188034),
        ("poisson", "log", CARS.hp, CARS.carb, {"offset": np.log(CARS.gear)}, 104.19595351),
        ("gamma", "log", CARS[["wt", "hp"]], CARS.mpg, {}, 145.27526501),
        ("negbin", "log", CARS[["wt", "qsec"]], CARS.hp, {}, 303.72912472),
    ],
)
def test_aic_is_that_of_r(family, link, x, y, extras, aic):
    likelihood, fit = fitted(family, link, x, y, **extras)
    sample = likelihood.sample()
    searched = likelihood.problem.subset_of(range(likelihood.layout.n_terms))
    for minus_2_loglik in (-2 * fit.loglik, sample.minus_2_loglik(searched.deviance)):
        assert minus_2_loglik + 2 * (fit.rank + sample.n_nuisance) == pytest.approx(aic, abs=2e-7)


def test_estimates_are_those_of_r():
    logit = fitted("binomial", "logit", CARS[["wt", "hp"]], CARS.am)[1]
    np.testing.assert_allclose(logit.beta, [18.86629872, -8.08347518, 0.03625560], rtol=2e-7)
    poisson = fitted("poisson", "log", CARS.hp, CARS.carb, offset=np.log(CARS.gear))[1]
    np.testing.assert_allclose(poisson.beta, [-1.09699986, 0.00518096], rtol=1e-6)
    assert fitted("gamma", "log", CARS[["wt", "hp"]], CARS.mpg)[1].deviance == pytest.approx(0.36816083, abs=1e-8)
    assert fitted("negbin", "log", CARS[["wt", "qsec"]], CARS.hp)[1].theta == pytest.approx(40.42027577, rel=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", FAMILIES)
def test_a_fit_agrees_with_statsmodels(name):
    sm = pytest.importorskip("statsmodels.api")
    rng = np.random.default_rng(0)
    x, weights, offset = rng.normal(3, 1, (80, 3)), rng.integers(1, 4, 80), rng.normal(0, 0.3, 80)
    links, trials = sm.families.links, rng.integers(1, 5, 80)
    if name in ("logit", "probit", "cloglog"):
        y = rng.binomial(trials, stats.norm.cdf(x[:, 0] - 3))
        fit = fitted("binomial", name, x, y, weights=weights, offset=offset, trials=trials)[1]
        link = {"logit": links.Logit, "probit": links.Probit, "cloglog": links.CLogLog}[name]()
        family, y = sm.families.Binomial(link), np.c_[y, trials - y]
    else:
        y = rng.negative_binomial(3, 3 / (3 + np.exp(x[:, 0] / 2))) + 0.5 * (name == "gamma")
        fit = fitted(name, "log", x, y, weights=weights, offset=offset)[1]
        family = {"poisson": sm.families.Poisson(), "gamma": sm.families.Gamma(links.Log())}.get(name)
        family = family or sm.families.NegativeBinomial(alpha=1 / fit.theta)
    reference = sm.GLM(y, sm.add_constant(x), family, offset=offset, freq_weights=weights).fit(tol=1e-14, scale=1.0)
    np.testing.assert_allclose(fit.beta, reference.params, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(fit.unscaled_covariance, reference.cov_params(), rtol=1e-5)
    expected = [reference.deviance, reference.null_deviance, reference.pearson_chi2]
    np.testing.assert_allclose([fit.deviance, fit.null_deviance, fit.pearson], expected, rtol=1e-7)
    if name != "gamma":  # whose dispersion statsmodels takes otherwise than R
        assert fit.loglik == pytest.approx(reference.llf, rel=1e-9)


@pytest.mark.parametrize(("kind", "family"), list(product(KINDS, FAMILIES)))
def test_both_solvers_agree_with_the_slow_one(kind, family):
    case = kind(np.random.default_rng([KINDS.index(kind), FAMILIES.index(family)]), family, 7)
    likelihood, terms = case.likelihood(), tuple(range(7))
    expected, searched = case.fit(terms), likelihood.problem.subset_of(terms)
    fit = likelihood.fit(case.layout.columns(terms), case.layout.intercept)
    assert searched.n_coefs == fit.rank == expected.n_coefs
    np.testing.assert_allclose([searched.deviance, likelihood.deviance(fit) or np.inf], expected.deviance, rtol=2e-7)


@pytest.mark.parametrize(("family", "link"), [("binomial", "cloglog"), ("poisson", "log"), ("negbin", "log")])
@pytest.mark.parametrize(("empty", "infinite"), [(2, (3,)), (0, (0, 2, 3))])
def test_a_level_with_only_zeros_names_its_coefficients(family, link, empty, infinite):
    rng = np.random.default_rng(1)
    level, z = np.arange(90) % 3, rng.standard_normal(90)
    y = (rng.random(90) < 0.5) * (level != empty) * (1 if family == "binomial" else rng.integers(1, 9, 90))
    x = np.c_[z, level == 1, level == 2]
    fit = fitted(family, link, x, y)[1]
    rest = fitted(family, link, x[level != empty, :2], y[level != empty])[1]
    assert fit.infinite == infinite
    assert fit.deviance == pytest.approx(rest.deviance, rel=1e-7)
    assert fit.beta[1] == pytest.approx(rest.beta[1], rel=1e-6)
    assert fit.linear_predictor(x)[level == empty].max() < -15


def test_rows_that_are_merely_well_predicted_are_not_separated():
    rng = np.random.default_rng(2)
    z = np.r_[rng.standard_normal(60), -30, 30]
    y = np.r_[z[:60] + rng.logistic(size=60) > 0, 0, 1]
    assert fitted("binomial", "logit", np.c_[z, np.arange(62) >= 60], y)[1].infinite == ()


def test_a_column_that_leaks_the_answer_is_named():
    likelihood, fit = fitted("binomial", "logit", np.c_[CARS.wt, CARS.qsec, CARS.am * CARS.hp, CARS.gear], CARS.am)
    assert (fit.deviance, fit.infinite) == (0, (0, 1, 2, 3, 4))
    assert likelihood.separating_terms() == (2,)
    assert likelihood.problem.subset_of([0, 2]).deviance == np.inf
    assert fitted("binomial", "logit", CARS.wt, CARS.am)[0].separating_terms() is None


def test_a_leak_among_many_columns_is_found_in_few_large_fits(monkeypatch):
    x = np.random.default_rng(0).standard_normal((1500, 200))
    likelihood, sizes, fit = fitted("binomial", "logit", x, x[:, 7] > x[:, 90])[0], [], Fitter.fit
    monkeypatch.setattr(
        Fitter, "fit", lambda self, members, start: sizes.append(members.sum()) or fit(self, members, start)
    )
    assert likelihood.separating_terms() == (7, 90)
    assert sum(size > 40 for size in sizes) < 5


def test_the_negative_binomial_reaches_its_poisson_limit():
    y = np.random.default_rng(3).binomial(10, 0.5, 32)
    fit, poisson = (fitted(family, "log", CARS.wt, y)[1] for family in ("negbin", "poisson"))
    assert (fit.theta, fit.loglik) == (np.inf, pytest.approx(poisson.loglik))


def test_the_gamma_likelihood_is_inverted():
    sample = fitted("gamma", "log", CARS.wt, CARS.mpg)[0].sample()
    deviances = np.logspace(-12, 6, 40)
    np.testing.assert_allclose(sample.deviance_at(sample.minus_2_loglik(deviances)), deviances, rtol=1e-11)


@pytest.mark.parametrize("overlap", [False, True])
def test_rows_that_barely_separate_or_barely_do_not(overlap):
    """The classes are a hundred-millionth apart, so the coefficients must grow to that size before a fit can tell."""
    x = np.r_[
        -np.linspace(1, 2, 20), np.linspace(1, 2, 20), np.array([-2, -1 + 2 * overlap, 1 - 2 * overlap, 2]) * 1e-8
    ]
    y, q = np.r_[np.zeros(20), np.ones(20), 0, 0, 1, 1], np.linalg.qr(np.c_[np.ones(44), x])[0]
    ones = np.ones(4)
    deviance = CarefulSolver(q).solve(Response.of(LOGISTIC, y, 1 - y, np.zeros(44))).deviance
    nearest = Case("logit", x[-4:, None] * 1e8, y[-4:], Layout(np.r_[0], 1), ones, 0 * ones, ones).fit((0,)).deviance
    assert deviance == pytest.approx(nearest, rel=1e-6) and np.isfinite(deviance) == overlap


def test_rows_that_are_separated_by_a_hair_are_fitted_to_the_limit():
    rng = np.random.default_rng(17)
    x = np.exp(2 * rng.standard_normal((16, 8)))
    x[:, 0] = rng.standard_normal(16)
    assert best_subsets(x, rng.poisson(np.exp(4 * x[:, 0] - 1)), family="poisson", threads=1).proven


def test_theta_is_found_where_the_likelihood_is_nearly_flat_in_it():
    x = [
        [0.4707, 0.8071, 0.3038, 0.9034, 1.7371, 1.8712, 0.2383, 0.0851, 0.0435, 0.3988, 0.7172, 9.2282],
        [0.1927, 1.9834, 0.434, 1.0312, 0.1154, 1.6945, 7.9823, 0.9147, 1.5731, 0.8154, 1.5403, 11.3037],
        [0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1],
        [0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0],
    ]
    weights = [0.0788, 13.0112, 0.4893, 0.1044, 4.4122, 7.9685, 0.0626, 0.2833, 0.4257, 53.1466, 2.1547, 39.0605]
    offset = [0.4462, -2.0836, 3.0673, -2.5631, 1.3093, 2.0602, -2.3961, 3.0889, -2.6251, -1.863, 0.5895, 0.4975]
    y = [0, 1, 0, 0, 0, 0, 69, 0, 0, 1, 0, 65]
    fit, poisson = (
        fitted(family, "log", np.transpose(x), y, weights=weights, offset=offset)[1] for family in ("negbin", "poisson")
    )
    assert (fit.theta, fit.loglik) == (np.inf, pytest.approx(poisson.loglik))


def test_theta_is_found_where_a_mean_is_too_large_to_hold():
    """With no intercept, one far row has a predictor in the thousands."""
    rng = np.random.default_rng(0)
    x, y, ones = np.r_[np.ones(3000), 2000.0][:, None], np.r_[rng.poisson(1000, 3000), 1.0], np.ones(3001)
    fit = Case("negbin", x, y, Layout(np.r_[0], 1, intercept=False), ones, 0 * ones, ones).likelihood().full_fit

    def loglik(beta, theta):
        total = np.logaddexp(eta := beta * x[:, 0], np.log(theta))
        choose = special.gammaln(y + theta) - special.gammaln(theta) - special.gammaln(y + 1)
        return np.sum(choose + y * (eta - total) + theta * (np.log(theta) - total))

    assert fit.beta[0] * 2000 > 1000
    assert fit.loglik == pytest.approx(loglik(fit.beta[0], fit.theta))
    assert all(loglik(fit.beta[0], fit.theta * factor) < fit.loglik for factor in (0.99, 1.01))
