import math

import numpy as np
import pytest
from pytest import approx

from regselect.criteria import CRITERIA, Sample, automatic, resolve
from regselect.errors import RegselectError


def test_formulas():
    n, k, rss, variance = 20, 4, 30.0, 1.6
    deviance, u = n * math.log(2 * math.pi * rss / n) + n, n * variance / rss
    expected = {
        "sawa": deviance + 2 * (k + 2) * u - 2 * u**2,
        "aic": deviance + 2 * (k + 1),
        "aicc": deviance + 2 * n * (k + 1) / (n - k - 2),
        "schwarz": deviance + (k + 1) * math.log(n),
        "ebic": deviance + (k + 1) * math.log(n) + 2 * math.log(math.comb(9, 3)),
        "hq": deviance + 2 * (k + 1) * math.log(math.log(n)),
        "bayes_risk": deviance / n + math.log((n + k) / (n - k - 2)),
        "cp": rss / variance + 2 * k - n,
        "sp": rss / ((n - k) * (n - k - 1)),
        "pc": rss * (n + k) / (n - k),
        "theil": rss / (n - k),
        "gcv": n * rss / (n - k) ** 2,
    }
    assert {name: float(c.score(rss, k, Sample(n, variance, n_free=9))) for name, c in CRITERIA.items()} == approx(
        expected
    )


def test_ebic_caps_the_size_at_half_the_pool():
    sample = Sample(40, n_free=9)
    extra = CRITERIA["ebic"].score(5.0, 9, sample) - CRITERIA["schwarz"].score(5.0, 9, sample)
    assert extra == approx(2 * math.log(math.comb(9, 4)))


@pytest.mark.parametrize(
    ("n", "full_rank", "rss", "name"),
    [
        (32, 11, 147.0, "sawa"),
        (200, 11, 1.0, "sawa"),
        (30, 11, 1.0, "aicc"),
        (1000, 504, 1.0, "aicc"),
        (100, 70, 1.0, "aicc"),
        (100, 71, 1.0, "ebic"),
        (20, 19, 1.0, "ebic"),
        (8, 8, 0.0, "ebic"),
        (30, 3, 0.0, "ebic"),
    ],
)
def test_automatic(n, full_rank, rss, name):
    variance = rss / (n - full_rank) if rss else math.nan
    assert automatic(Sample(n, variance), full_rank, rss).name == name


def test_names():
    assert resolve("AIC") is CRITERIA["aic"]
    assert resolve("adj_r2") is CRITERIA["theil"]
    assert resolve(2).score(5.0, 3, Sample(20)) == CRITERIA["aic"].score(5.0, 3, Sample(20))


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("bic", "'sawa'.*'schwarz'"),
        ("schwartz", "Did you mean 'schwarz'"),
        (0, "positive"),
        (math.nan, "positive"),
        (True, "Unknown"),
        (None, "Unknown"),
    ],
)
def test_refusals(criterion, message):
    with pytest.raises(RegselectError, match=message):
        resolve(criterion)


def test_a_users_function_is_undefined_where_it_fails():
    criterion = resolve(lambda rss, k: math.log(rss) / (4 - k))
    assert criterion.name == "custom"
    assert np.isnan(criterion.score(np.array([0.0, 2.0, 2.0]), np.array([1, 4, 3]), Sample(9))).tolist() == [
        True,
        True,
        False,
    ]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda rss, k: k - rss, "falls as the RSS"),
        (lambda rss, k: rss - k, "falls as k"),
        (lambda rss: rss, r"\(rss, k\)"),
        (lambda rss, k: None, "return a number"),
    ],
)
def test_an_unusable_function_is_refused(function, message):
    with pytest.raises(RegselectError, match=message):
        resolve(function).require_rising(np.array([1.0, 2.0]), np.array([1, 2]), Sample(9))
