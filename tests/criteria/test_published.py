"""Scores that SAS, R, olsrr, Stata and statsmodels print."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from regselect.criteria import CONVENTIONS, CRITERIA, Sample


def scorer(data, response, pool=None, ml=False):
    """A function of (criterion, columns, convention) for the subsets of a pool of columns."""
    y, n = data[response].to_numpy(float), len(data)
    pool = pool.split() if pool else data.select_dtypes("number").columns.drop(response)

    def rss(columns):
        return np.linalg.lstsq(np.c_[np.ones(n), data[list(columns)]], y)[1][0]

    sample = Sample(n, rss(pool) / (n if ml else n - len(pool) - 1), null_deviance=rss([]))

    def score(name, columns, convention="sas"):
        criterion, columns = CRITERIA[name], columns.split()
        return criterion.reported(criterion.score(rss(columns), len(columns) + 1, sample), sample, convention)

    return score


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("cyl wt", (66.19025, 1.21873, 67.59521)),
        ("cyl hp wt", (66.69620, 1.14692, 68.52751)),
        ("wt qsec am", (65.71383, 0.10264, 67.17025)),
    ],
)
def test_sas_glmselect(model, expected, read_data):
    score = scorer(read_data("mtcars"), "mpg")
    assert [score(name, model) for name in ("sawa", "cp", "schwarz")] == approx(expected, abs=5e-6)


def test_sas_reg(read_data):
    score = scorer(read_data("hald"), "y")
    expected = {
        "x4": 138.7308,
        "x1 x2": 2.6782,
        "x1 x4": 5.4959,
        "x1 x2 x4": 3.0182,
        "x1 x2 x3": 3.0413,
        "x1 x2 x3 x4": 5,
    }
    assert {model: score("cp", model) for model in expected} == approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("wt", (12.4809, 74.2916, 0.3199, 0.2801, 166.0294)),
        ("hp wt", (2.3690, 66.5755, 0.2402, 0.2091, 156.6523)),
        ("disp hp wt qsec", (5, 70.0408, 0.2644, 0.2259, 159.0696)),
    ],
)
def test_olsrr(model, expected, read_data):
    score = scorer(read_data("mtcars"), "mpg", "disp hp wt qsec")
    assert [*(score(name, model) for name in ("cp", "sawa", "sp", "pc")), score("aic", model, "r")] == approx(
        expected, abs=5e-5
    )


def test_r_stata_and_sas_constants(read_data):
    score = scorer(read_data("mtcars"), "mpg")
    assert [score(name, "wt qsec am", "r") for name in ("aic", "schwarz")] == approx(
        [154.1193709, 161.4480504], abs=5e-8
    )
    assert [score("aic", "disp hp wt qsec", c) for c in CONVENTIONS] == approx([159.0696, 157.0696, 66.25754], abs=5e-5)
    assert score("sawa", "disp hp wt qsec") == approx(70.2759876, abs=5e-8)
    assert score("sawa", "") == approx(115.0613, abs=5e-5)
    assert len({score("aicc", "wt", convention) for convention in CONVENTIONS}) == 1


def test_statsmodels_with_weights(read_data):
    smf = pytest.importorskip("statsmodels.formula.api")
    cars = read_data("mtcars")
    fit = smf.wls("mpg ~ wt", cars, weights=cars.carb).fit()
    sample = Sample(32, log_weights=np.log(cars.carb).sum())
    assert CRITERIA["aic"].score(fit.ssr, 2, sample) == approx(166.1430207, abs=5e-8)
    for name, theirs in (("aic", fit.aic), ("schwarz", fit.bic), ("hq", fit.info_criteria("hqic"))):
        assert CRITERIA[name].reported(CRITERIA[name].score(fit.ssr, 2, sample), sample, "statsmodels") == approx(
            theirs
        )


@pytest.mark.parametrize(
    ("ml", "winner", "least"), [(True, "a b c d e f", -5.080226), (False, "b c d e f g", 10.988581)]
)
def test_sawas_minimiser_need_not_be_the_best_fit_of_its_size(ml, winner, least):
    digits = ["7559719248", "4169560145", "6204084961", "5155718426", "8470114045", "9272994931", "9261985920"]
    data = pd.DataFrame({name: list(map(int, column)) for name, column in zip("abcdefg", digits, strict=True)})
    score = scorer(data.assign(y=[117, 47, 88, 85, 85, 80, 86, 76, 68, 75]), "y", ml=ml)
    scores = {
        " ".join(model): score("sawa", " ".join(model)) for size in range(8) for model in combinations("abcdefg", size)
    }
    assert (min(scores, key=scores.get), min(scores.values())) == (winner, approx(least, abs=5e-7))
    others = [scores[model] for model in ("a c e f g", "a b c d e g", "a b c d e f g")]
    assert others == approx([12.264493, -4.272467, -2.268633] if ml else [14.824014, 19.750508, 29.731367], abs=5e-7)
