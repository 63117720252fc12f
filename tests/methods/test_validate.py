"""`validate`, beside its slow twin: `select` on each fold's training rows, and `predict` on the others."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regselect as rs
from benchmarks.problems import design
from regselect.design import Design
from tests.methods.test_average_families import DATA

CARS = rs.datasets.mtcars()
LOSSES = {
    "gaussian": lambda y, mean, model: (y - mean) ** 2,
    "binomial": lambda y, mean, model: -2 * stats.bernoulli.logpmf(y, mean),
    "poisson": lambda y, mean, model: 2 * (stats.poisson.logpmf(y, y) - stats.poisson.logpmf(y, mean)),
    "negbin": lambda y, mean, model: -2 * stats.nbinom.logpmf(y, model.theta, model.theta / (model.theta + mean)),
    "gamma": lambda y, mean, model: 2 * (y / mean - 1 - np.log(y / mean)),
}


@pytest.mark.parametrize(
    ("formula", "options", "scheme"),
    [
        ("y ~ a + b + c + g + offset(d)", {"criterion": ["sawa", "cp", "schwarz"], "weights": "w"}, {}),
        ("y ~ a * g + b - 1", {"criterion": "aic", "keep": "b"}, {"rolling": True}),
        ("y ~ bs(a, df=4) + I(b > median(b)) + I((c - mean(c))^2)", {"criterion": ["aic", 0.1]}, {}),
        ("y ~ a + b + c | g + w", {"criterion": "aic", "weights": "years"}, {}),
        ("y ~ a + b + c", {"cluster": "firm", "criterion": ["wald", "aic"]}, {}),
        ("yes ~ a + b + g", {"family": "binomial", "criterion": "aic"}, {}),
        ("events ~ a + b + offset(log(years))", {"family": "poisson", "criterion": "qaic"}, {}),
        ("events ~ a + b | g", {"family": "poisson", "criterion": "aic"}, {}),
        ("events ~ a + b", {"family": "negbin", "criterion": "aic"}, {}),
        ("cost ~ a + scale(b)", {"family": "gamma", "criterion": "aic", "weights": "w"}, {}),
    ],
)
def test_it_agrees_with_a_loop_over_select(formula, options, scheme):
    found = rs.validate(formula, DATA, folds=3, seed=0, **options, **scheme)
    records, response, totals = found.records(), formula.split()[0], []
    for fold in 1, 2, 3:
        training, test = DATA[found.folds < fold if scheme else found.folds != fold], DATA[found.folds == fold]
        models = dict(rs.select(formula, training, **options).winners)
        everything = list(records.loc[("full", fold), "terms"])
        models["full"] = rs.select(formula, training, **options | {"keep": everything, "criterion": "aic"}).best
        models["empty"] = rs.select(formula, training, **options | {"max_size": 0, "criterion": "aic"}).best
        weights = test.get(options.get("weights"), np.ones(len(test)))
        totals.append(weights.sum())
        assert list(models) == found.table().index.tolist()
        for name, model in models.items():
            error = np.average(LOSSES[model.family](test[response], model.predict(test), model), weights=weights)
            assert records.loc[(name, fold), "terms"] == model.terms
            assert records.loc[(name, fold), "error"] == pytest.approx(error, rel=1e-5)
    errors = records.loc["full", "error"]
    mean = np.average(errors, weights=totals)
    std_error = np.sqrt(np.average((errors - mean) ** 2, weights=totals) / 2)
    assert found.table().loc["full", ["error", "std_error"]].tolist() == pytest.approx([mean, std_error])


def test_leaving_out_one_row_at_a_time_is_press():
    found = rs.validate("mpg ~ wt + hp", CARS, folds=32, criterion="aic")
    assert found.table().loc["full", "error"] == pytest.approx(rs.fit("mpg ~ wt + hp", CARS).press / 32)


def test_a_search_of_noise_gains_nothing():
    """Choosing once on all the rows, and validating only the winner's coefficients, would beat the empty model."""
    x, _ = design("iid", 18, seed=0, n=50)
    table = rs.validate(x, np.random.default_rng(1).standard_normal(50), criterion="aic", seed=0).table()
    assert table.loc["empty", "error"] < table.loc["aic", "error"] < table.loc["full", "error"]


def test_least_squares_takes_one_more_pass_and_holds_no_rows(monkeypatch):
    passes, rows = [], Design.rows
    monkeypatch.setattr(Design, "rows", lambda design: passes.append(1) or rows(design))
    monkeypatch.setattr(Design, "all_rows", lambda design: pytest.fail("The rows were gathered."))
    assert rs.validate("y ~ a + log(years) + g", DATA, criterion="all", seed=0).n_tested == len(DATA)
    assert len(passes) == 1


def test_clusters_stay_whole_and_time_runs_forward():
    clustered = rs.validate("y ~ a", DATA, cluster="firm", seed=0)
    assert pd.Series(clustered.folds).groupby(DATA["firm"]).nunique().max() == 1
    data = DATA.assign(unit=np.arange(120) % 10, year=2000 + np.arange(120) // 10).sample(frac=1, random_state=0)
    rolled = rs.validate("y ~ a + b", data, unit="unit", time="year", folds=3)
    assert rolled.folds.tolist() == np.maximum((data["year"] - 2004) // 2, 0).tolist()
    assert "rolling" in rs.validate("y ~ lag(y) + a", DATA).scheme


@pytest.mark.parametrize("formula", ["mpg ~ wt + C(carb)", "mpg ~ wt | carb", "mpg ~ wt + C(-carb)"])
def test_rows_whose_level_the_training_rows_lack_are_left_out(formula):
    found = rs.validate(formula, CARS, folds=32, criterion="aic")
    common = CARS[CARS["carb"] < 6]
    assert found.table().loc["full", "error"] == pytest.approx(rs.fit("mpg ~ wt + C(carb)", common).press / 30)
    assert (found.n_tested, "2 held-out rows" in found.notes[-1]) == (30, True)


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("events", "poisson")])
def test_the_effects_of_held_out_clusters_are_fitted_to_their_own_rows(response, family):
    found = rs.validate(f"{response} ~ a | firm", DATA, family=family, cluster="firm", folds=3, seed=0)
    training, test = DATA[found.folds != 1], DATA[found.folds == 1]
    slope = rs.fit(f"{response} ~ a | firm", training, family=family).coef["a"]
    deviance = rs.fit(f"{response} ~ C(firm)", test, family=family, offset=slope * test["a"]).deviance
    assert found.records().loc[("full", 1), "error"] == pytest.approx(deviance / len(test), rel=1e-6)
    assert any("within levels" in note for note in found.notes)


def test_auto_is_settled_in_each_fold():
    found = rs.validate("mpg ~ wt * hp + C(carb) + qsec", CARS, folds=4, seed=1)
    chosen = [rs.select("mpg ~ wt * hp + C(carb) + qsec", CARS[found.folds != fold]) for fold in range(1, 5)]
    assert len({each.criterion for each in chosen}) == 2
    assert found.records().loc["auto", "terms"].tolist() == [each.best.terms for each in chosen]


def test_the_result_pickles_and_prints(tmp_path):
    found = pickle.loads(pickle.dumps(rs.validate("mpg ~ .", CARS, criterion=["aic", lambda rss, k: rss * k], seed=0)))
    assert max(map(len, str(found).splitlines())) <= 80
    assert found.to_dict()["criteria"]["full"]["error"] == found.table().loc["full", "error"]
    assert "10 random folds" in found.report(tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ wt", {"folds": 1}, "folds must"),
        ("mpg ~ wt", {"folds": 33}, "too many for 32 rows"),
        ("mpg ~ wt", {"rolling": "yes"}, "True or False"),
        ("mpg ~ wt", {"cluster": ["cyl", "gear"]}, "one kind only"),
        ("mpg ~ wt", {"cluster": np.ones(32)}, "one cluster"),
        ("mpg ~ wt + C(carb)", {"cluster": "carb"}, "cannot be predicted"),
        ("mpg ~ wt", {"time_limit": 0}, "time limit"),
        ("mpg ~ . + wt:hp + C(carb) + poly(qsec, 3)", {"folds": 2, "criterion": "cp"}, "training rows of fold 1 of 2"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.validate(formula, CARS, seed=0, **options)
