"""What a reader is told, and that it is true."""

import re

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from regselect.display import report

CARS = rs.datasets.mtcars()


def words(result):
    return " ".join(str(result).split())


def signal(n_noise=0, n=400):
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((n, 2 + n_noise))).add_prefix("x")
    return data.assign(y=data["x0"] + data["x1"] + rng.standard_normal(n))


@pytest.mark.parametrize(
    ("function", "formula", "proof"),
    [
        (rs.select, "mpg ~ wt + qsec + am", "It is proven best among all 1,024 subsets of the 10 candidate terms."),
        (rs.best_subsets, "mpg ~ wt + qsec + am", "are proven best for their sizes among all 1,024 subsets"),
        (rs.stepwise, "mpg ~ cyl + wt", "It is not proven best"),
    ],
)
def test_the_first_lines_give_the_answer(tmp_path, function, formula, proof):
    CARS.to_csv(tmp_path / "cars.csv", index=False)
    found = function("mpg ~ .", tmp_path / "cars.csv")
    for opening in " ".join(str(found).splitlines()[:7]), " ".join(found.sections()[0]):
        assert all(part in opening for part in ("mpg in cars.csv", "Sawa's criterion", formula, proof))


@pytest.mark.parametrize(
    ("formula", "options", "scope"),
    [
        ("mpg ~ .", {"keep": "wt"}, "all 512 subsets of the 9 candidate terms (wt always in)"),
        ("mpg ~ .", {"min_size": 1, "max_size": 2}, "candidate terms (at least 1 term; at most 2 terms)"),
        ("mpg ~ wt + C(cyl)", {"max_size": 2}, "all subsets of the 2 candidate terms (at most 2 added coefficients)"),
        ("mpg ~ wt * hp", {}, "all subsets of the 3 candidate terms (no term without those that it requires)"),
    ],
)
def test_a_proof_says_what_it_covers(formula, options, scope):
    assert scope in words(rs.select(formula, CARS, **options))


def test_a_search_that_was_cut_short_says_so_once_and_first():
    text = words(rs.select("y ~ .", signal(70, n=150), criterion="aic", time_limit=0))
    assert text.count("stopped by the time limit") == 1
    assert text.index("not proven best") < text.index("stopped by") < text.index("Linear regression")


@pytest.mark.parametrize(
    ("data", "formula", "options", "verdict"),
    [
        (CARS, "mpg ~ .", {}, "It is a close call: all 9 runners-up here are within 2 points"),
        (CARS, "mpg ~ .", {"criterion": "gcv", "top": 2}, "the runner-up is within the equal of 2 points of AIC"),
        (CARS, "mpg ~ .", {"top": 1}, "To see whether any other comes close, give top=10"),
        (CARS, "mpg ~ .", {"criterion": lambda rss, k: rss + 20 * k}, "The nearest runner-up scores 1.89 more."),
        (signal(), "y ~ .", {}, "Its lead is clear"),
        (signal(1), "y ~ .", {"criterion": "aic"}, "Only larger versions of it come close"),
        (signal(2), "y ~ .", {"criterion": "schwarz"}, "It leads, but not decisively"),
    ],
)
def test_whether_the_runners_up_are_close(data, formula, options, verdict):
    assert verdict in words(rs.select(formula, data, **options))


@pytest.mark.parametrize(
    ("options", "said", "unsaid"),
    [
        ({}, ["error variance of 7.024", "|t| > 3.11", "if the errors are independent"], ["R reports", "factor"]),
        ({"criterion": "aic"}, ["aic scores are as R reports them"], ["error variance", "sawa", "Sawa"]),
        ({"convention": "sas", "variance": "ml"}, ["as SAS reports", "maximum likelihood"], ["R reports"]),
        ({"criterion": "cp", "convention": "sas"}, ["cp scores use an error variance"], ["SAS"]),
        ({"vcov": "hc1"}, ["robust to unequal variances (HC1)", "by its robust standard"], ["if the errors are"]),
        ({"vcov": "hc1", "criterion": "aic"}, ["not the robust one", "if the errors are independent"], []),
    ],
)
def test_only_the_remarks_that_apply_are_made(options, said, unsaid):
    text = words(rs.select("mpg ~ .", CARS, **options))
    assert ([part for part in said if part not in text], [part for part in unsaid if part in text]) == ([], [])


def test_standard_errors_say_what_they_allow_for():
    searched, named = rs.select("mpg ~ wt + hp", CARS).best, rs.fit("mpg ~ wt + hp", CARS, cluster="carb")
    assert "assume independent errors of equal variance. They do not allow for the search" in words(searched)
    assert "clustered by carb (6 clusters)" in words(named)
    assert ("p-value" in words(named), "p-value" in words(searched), "search" in words(named)) == (True, False, False)


def test_each_reference_level_is_named():
    data = CARS.assign(box=np.where(CARS["am"], "manual", "automatic"))
    assert "reference level: 'automatic' for box, '4' for C(cyl)." in words(rs.fit("mpg ~ box + C(cyl)", data))


def test_only_the_wide_factor_is_hidden():
    data = signal().assign(person=np.arange(400) % 80)
    found = rs.select("y ~ x0 + x1 + C(person)", data, keep=["x0", "C(person)"])
    named = rs.fit("y ~ x0 + x1 + C(person)", data)
    for text in words(found), words(named):
        assert f"x0 {named.coef['x0']:.5f}" in text
        assert "[T." not in text
    assert "The 79 coefficients of C(person) are not shown" in words(named)


def test_absorbed_effects_and_a_treatment():
    found = rs.select("y ~ x0 + x1 + x2 | person", signal(1).assign(person=np.arange(400) % 80), treatment="x0")
    estimate, _, lower, upper, _ = found.effect.iloc[0]
    assert words(found).startswith(
        f"The effect of x0 on y is {estimate:#.4g} (95% interval {lower:#.4g} to {upper:#.4g})"
    )
    assert "Fixed effects of person (80 levels) are absorbed" in words(found)
    assert f"within R² {found.best.within_r2:.4f}" in words(found)
    assert found.to_dict()["effect"]["double_selection"]["x0"]["estimate"] == estimate


def test_a_logistic_model_shows_odds_ratios_and_calibration():
    model = rs.fit("am ~ wt", CARS, family="binomial")
    lower, upper = np.exp(model.intervals().loc["wt"])
    assert f"-4.024 1.437 0.01788 {lower:.4g} {upper:.4g}" in words(model)
    assert "odds ratio" in words(model)
    assert re.findall('alt="(.*?)"', report.page(model)) == ["95% intervals", "Calibration"]
