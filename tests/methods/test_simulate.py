import pickle

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from regselect import theory
from regselect.design import Rows
from regselect.families import family_named
from regselect.families.distributions import distribution_of
from regselect.linear.all_models.by_size import BySize
from regselect.linear.all_models.responses import _ModelList
from regselect.methods.truth import ERRORS
from tests.methods.test_average_families import DATA

CARS = rs.datasets.mtcars()


def cosines(n):
    """z1 to z5, with Z'Z = nI."""
    return np.sqrt(2) * np.cos(np.pi * np.outer(np.arange(n) + 0.5, np.arange(1, 6)) / n)


def agrees(values, exact):
    return abs(values.mean() - exact) < 4 * values.std() / np.sqrt(len(values))


@pytest.mark.parametrize(("b", "n"), [(1, 25), (1, 50), (2, 50), (0, 50)])
@pytest.mark.parametrize("variance", ["ml", "unbiased"])
def test_risk_and_bias_agree_with_the_exact_formulas(b, n, variance):
    z, model = cosines(n), {"n": n, "k": 4, "misspecification": n * b * b}
    only_one = {"keep": ["x0", "x1", "x2"], "max_size": 0, "criterion": ["sawa", "aic", "aicc"]}
    study = rs.simulate(z, 1 + z @ [1, 1, 1, b, 0], sd=1, draws=20_000, variance=variance, seed=0, **only_one)
    assert study.attainable == (b == 0)
    for name in study.criteria:
        draws, risk = study.records().loc[name], theory.exact_risk(**model)
        assert agrees(draws["loss"], risk)
        assert agrees(draws["prediction_error"], theory.unconditional_prediction_error(**model))
        assert agrees(draws["score"] - n * risk, theory.exact_bias(name, full_rank=6, variance=variance, **model))


@pytest.mark.parametrize(
    ("slope", "options", "chance", "otherwise"),
    [(0.5, {"keep": "x0"}, 0.66866724, "too_large"), (0.5, {"drop": "x1"}, 0.89195190, "too_small")],
)
def test_the_chance_of_the_true_model_is_the_exact_one(slope, options, chance, otherwise):
    z = cosines(20)[:, :2]
    table = rs.simulate(z, 1 + slope * z[:, 0], sd=1, criterion="theil", draws=20_000, seed=0, **options).table()
    assert abs(table.loc["theil", "true"] - chance) < 4 * table.loc["theil", "true_se"]
    assert table.loc["theil", "true"] + table.loc["theil", otherwise] == pytest.approx(1)


@pytest.mark.parametrize("slower", [(), (BySize,), (BySize, _ModelList)])
@pytest.mark.parametrize(
    ("formula", "rows", "options"),
    [
        ("mpg ~ wt * C(cyl) + hp + I(2 * hp) + qsec", 32, {"weights": "carb", "variance": 9.0}),
        ("mpg ~ wt + hp + qsec + drat + disp + gear + carb", 10, {"max_size": 7}),  # Sawa's is not monotone here
        ("mpg ~ . + offset(log(hp))", 32, {"min_size": 2, "max_size": 6, "keep": "am", "convention": "sas"}),
        ("mpg ~ wt + hp + qsec + drat | gear + am", 32, {"weights": "carb"}),
        ("mpg ~ . - 1", 8, {"max_size": 3, "keep": "drat", "convention": "sas"}),
    ],
)
def test_it_agrees_with_a_loop_over_select(formula, rows, options, slower, monkeypatch):
    for shortcut in slower:
        monkeypatch.setattr(shortcut, "of", lambda *_: None)
    data, drawn = CARS[:rows], []
    mean, weights = (40 - 5 * data["wt"] - 0.03 * data["hp"]).to_numpy(), data.get(options.get("weights"), 1.0)

    def errors(rng, shape):
        drawn.extend(values := ERRORS["exponential"](rng, shape))
        return values

    study = rs.simulate(formula, data, truth=mean, sd=2, errors=errors, draws=4, seed=0, **options)
    for draw, noise in enumerate(drawn):
        y = mean + 2 * noise / np.sqrt(weights)
        winners = rs.select(formula, data.assign(mpg=y), criterion=list(study.criteria), **options).winners
        for name, model in winners.items():
            record = study.records().loc[name, draw]
            error, variance = 4 + np.mean(weights * (model.predict(data) - mean) ** 2), model.rss / rows
            loss = np.log(2 * np.pi * variance) + error / variance - np.mean(np.log(weights))
            assert record.iloc[1:].tolist() == pytest.approx([model.size, model.score(name), loss, error])
            chosen, true = set(model.terms), set(study.true_terms)
            verdicts = {"true": chosen == true, "too_large": chosen > true, "too_small": chosen < true, "other": True}
            assert record["verdict"] == next(verdict for verdict, holds in verdicts.items() if holds)


def test_every_way_to_state_the_truth():
    pytest.importorskip("statsmodels")
    data = CARS.assign(drat=CARS["drat"].mask(CARS["hp"] == 110)).dropna()
    model = rs.select("mpg ~ wt + qsec + drat", data, max_size=2).best
    mean, sd, common = model.predict(data), np.sqrt(model.variance), {"draws": 50, "seed": 1}
    expected = rs.simulate(model, **common)
    assert expected.true_terms == model.terms
    for study in (
        *(rs.simulate("mpg ~ wt + qsec + drat", data, truth=t, **common) for t in (model, model.formula)),
        rs.simulate("mpg ~ wt + qsec + drat", data, truth=model.to_statsmodels(), **common),
        rs.simulate("mpg ~ wt + qsec + drat", CARS.assign(drat=data["drat"]), truth=model, **common),
        rs.simulate("mpg ~ wt + qsec + drat", data.assign(mpg=mean), sd=sd, **common),
        rs.simulate(data[["wt", "qsec", "drat"]], mean, sd=sd, **common),
        rs.simulate(data[["wt", "qsec", "drat"]], truth=model, **common),
    ):
        pd.testing.assert_frame_equal(study.table(), expected.table())


def test_a_constant_truth_and_one_outside_the_candidates():
    null = rs.simulate(cosines(30), np.zeros(30), sd=1, draws=50, seed=0)
    assert (null.true_terms, null.attainable, null.table()["too_small"].max()) == ((), True, 0)
    outside = pickle.loads(pickle.dumps(rs.simulate("mpg ~ wt + hp", CARS, truth="mpg ~ log(wt)", draws=50, seed=0)))
    assert (outside.true_terms, outside.attainable) == (("wt", "hp"), False)
    assert "No candidate contains" in str(outside).replace("\n", " ")
    assert max(map(len, str(outside).splitlines())) <= 80


@pytest.mark.parametrize("name", ERRORS)
def test_errors_are_standardised(name):
    values = ERRORS[name](np.random.default_rng(0), (2, 50_000))
    assert (values.mean(), values.var()) == pytest.approx((0, 1), abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give sd"),
        ({"sd": 0}, "sd must"),
        ({"sd": 1e-20, "truth": "mpg ~ wt"}, "lost in the rounding"),
        ({"sd": 1, "errors": "cauchy"}, "Unknown errors"),
        ({"sd": 1, "errors": lambda rng, shape: np.ones(3)}, "of that shape"),
        ({"sd": 1, "truth": [1, 2]}, "2 values for the 32 rows"),
        ({"sd": 1, "truth": np.full(32, np.nan)}, "missing or infinite"),
        ({"truth": "log(mpg) ~ wt"}, "The truth explains"),
        ({"sd": 1, "time_limit": 0}, "stopped"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.simulate("mpg ~ wt + hp", CARS, **options)


def test_a_model_brings_its_own_design():
    with pytest.raises(rs.RegselectError, match="brings its own"):
        rs.simulate(rs.select("mpg ~ wt + hp", CARS).best, keep="hp")


@pytest.mark.parametrize(
    ("formula", "options", "variance"),
    [
        ("hits ~ a + b + g", {"trials": "trials"}, lambda mean, model: mean * (1 - mean) / DATA["trials"]),
        ("events ~ a + b + offset(log(years))", {"family": "poisson"}, lambda mean, model: mean),
        ("events ~ a + b | g", {"family": "poisson"}, lambda mean, model: mean),
        ("events ~ a + b", {"family": "negbin"}, lambda mean, model: mean + mean**2 / model.theta),
        ("cost ~ a + b", {"family": "gamma"}, lambda mean, model: model.variance * mean**2),
    ],
)
def test_other_families_agree_with_a_loop_over_select(formula, options, variance, monkeypatch):
    truth, drawn = rs.fit(formula.replace(" + b", ""), DATA, **options), []
    distribution, mean = distribution_of(family_named(truth.family)), truth.predict(DATA)
    draw = distribution.draw
    monkeypatch.setattr(distribution, "draw", lambda *given: drawn.append(draw(*given)) or drawn[-1])
    study = rs.simulate(formula, DATA, truth=truth.formula, criterion=["aic", 0.5], draws=3, seed=0, **options)
    assert (study.true_terms, study.attainable, study.family) == (truth.terms, True, truth.family)
    for number, y in enumerate(drawn[1:]):  # the first is the one that the criteria are settled on
        data = DATA.assign(**{formula.split()[0]: y})
        for name, model in rs.select(formula, data, criterion=["aic", 0.5], **options).winners.items():
            error = np.mean(variance(mean, truth) + (model.predict(DATA) - mean) ** 2)
            record = study.records().loc[(name, number), ["size", "score", "prediction_error"]]
            assert record.tolist() == pytest.approx([model.size, model.score(name), error], rel=1e-5)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "negbin", "gamma"])
def test_each_family_draws_its_stated_mean_and_variance(family):
    distribution, mean = distribution_of(family_named(family)), np.full(40_000, 0.3)
    rows = Rows(np.empty((len(mean), 0)), mean, None, pd.RangeIndex(len(mean)))
    y = distribution.draw(np.random.default_rng(0), mean, rows, 0.9)
    assert agrees(y, 0.3)
    assert agrees((y - 0.3) ** 2, distribution.variance(mean, rows, 0.9)[0])


def test_a_fitted_truth_brings_its_family():
    model, common = rs.fit("yes ~ a", DATA, family="binomial", link="probit"), {"draws": 5, "seed": 0}
    expected = rs.simulate(DATA[["a"]], model.predict(DATA), family="binomial", link="probit", **common).table()
    for study in rs.simulate(model, **common), rs.simulate("yes ~ a", DATA, truth=model, **common):
        pd.testing.assert_frame_equal(study.table(), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "am ~ wt", "sd": 1}, "mean fixes the spread"),
        ({"truth": "am ~ wt", "errors": "t5"}, "family gives the distribution"),
        ({}, "out of the reach of logistic"),
    ],
)
def test_bad_input_for_other_families(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.simulate("am ~ wt + hp", CARS, family="binomial", **options)


def test_a_true_model_may_predict_a_probability_that_rounds_to_one():
    cars = rs.datasets.mtcars()
    truth = rs.fit("am ~ wt + hp", cars, family="binomial", link="cloglog")
    assert truth.predict(cars).max() == 1
    assert rs.simulate("am ~ wt + qsec", cars, truth=truth, criterion="aic", draws=3, seed=1).family == "binomial"
