import pickle

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from benchmarks.problems import design
from regselect.linear.all_models.by_size import BySize
from regselect.theory.checks import generator

CARS = rs.datasets.mtcars()


def streams(seed, draws):
    entropy = int(generator(seed).integers(2**63))
    return (np.random.default_rng([entropy, number]) for number in range(draws))


def plain(rng):
    return rng.integers(32, size=32)


def blocks(rng):
    return np.concatenate([np.arange(start, start + 5) % 32 for start in rng.integers(32, size=7)])[:32]


def pairs(rng):
    return np.concatenate([[2 * pair, 2 * pair + 1] for pair in rng.integers(16, size=16)])


@pytest.mark.parametrize(
    ("scheme", "rows", "formula", "options"),
    [
        ({}, plain, "mpg ~ wt * hp + qsec + drat + disp", {}),
        ({}, plain, "mpg ~ wt + I(2 * wt) + hp + qsec - 1", {"criterion": "cp", "variance": "smallest"}),
        ({}, plain, "mpg ~ . + offset(log(hp))", {"keep": ["am", "cyl"], "min_size": 1, "criterion": "sawa"}),
        ({}, plain, "mpg ~ wt + hp + qsec + drat | gear + carb", {"criterion": "aicc"}),
        ({}, plain, "carb ~ wt + hp + qsec + drat + offset(log(gear))", {"family": "poisson"}),
        ({}, plain, "carb ~ wt + hp + qsec | cyl", {"family": "poisson"}),
        ({}, plain, "cbind(gear - 2, 5 - gear) ~ wt + hp + qsec", {"criterion": "qaic"}),
        ({}, plain, "hp ~ wt + qsec + drat", {"family": "negbin"}),
        ({"block": 5}, blocks, "mpg ~ wt + hp + qsec + drat", {"weights": "carb", "criterion": "schwarz"}),
        ({"cluster": np.arange(32) // 2}, pairs, "mpg ~ wt + hp + qsec + drat", {"keep": "drat", "max_size": 1}),
    ],
)
def test_it_agrees_with_a_loop_over_select(scheme, rows, formula, options):
    found = rs.bootstrap(formula, CARS, draws=12, seed=3, **scheme, **options)
    options = options | {"criterion": found.criterion}
    picks = [rs.select(formula, CARS.iloc[rows(rng)], top=1, **options).best for rng in streams(3, 12)]
    coefs = pd.DataFrame([pick.coef for pick in picks], columns=found.coef.index).fillna(0)
    if "wt:hp" in coefs:  # each main effect is taken at the mean of the other, in the data
        wt, hp, both = CARS["wt"].mean(), CARS["hp"].mean(), coefs["wt:hp"]
        coefs = coefs.assign(
            Intercept=coefs["Intercept"] - wt * hp * both, wt=coefs["wt"] + hp * both, hp=coefs["hp"] + wt * both
        )
    np.testing.assert_allclose(found.coef_draws, coefs, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(found.inclusion, [np.mean([t in p.terms for p in picks]) for t in found.inclusion.index])
    for model, share in zip(found.models, found.shares, strict=True):
        assert share == np.mean([pick.terms == model.terms for pick in picks])
    assert found.best == rs.select(formula, CARS, **options).best


@pytest.mark.parametrize("resample", ["rows", "residuals"])
def test_without_a_choice_the_intervals_are_the_textbook_ones(resample):
    pytest.importorskip("statsmodels")
    x, y = design("iid", 2, seed=0, n=2000)
    weights = np.random.default_rng(0).uniform(1, 9, 2000)
    y = 1 + x[:, 0] + np.random.default_rng(1).standard_normal(2000) / np.sqrt(weights)
    found = rs.bootstrap(x, y, keep=["x0", "x1"], weights=weights, resample=resample, draws=600, seed=0)
    fitted = found.best.to_statsmodels()
    np.testing.assert_allclose(found.std_errors, fitted.bse, rtol=0.15)
    for method in "full", "percentile", "normal", "basic":
        np.testing.assert_allclose(found.intervals(0.9, method=method), fitted.conf_int(0.1), atol=0.005)
    expected = fitted.get_prediction(np.c_[np.ones(5), x[:5]], weights=1).summary_frame(0.1)
    for observation, kind, tolerance in (False, "mean", 0.012), (True, "obs", 0.3):
        for method in "full", "percentile":
            bounds = found.predict_intervals(x[:5], 0.9, observation, method=method)[["lower", "upper"]]
            np.testing.assert_allclose(bounds, expected[[f"{kind}_ci_lower", f"{kind}_ci_upper"]], atol=tolerance)


@pytest.mark.parametrize("rare", ["a", "c"])
def test_a_resample_that_loses_a_level_does_not_speak_of_it(rare):
    """Losing the reference level, a, changes the meaning of the intercept and of every contrast."""
    rng, effects = np.random.default_rng(0), {"a": 100.0, "b": 200.0, "c": 400.0}
    group = pd.Series([rare, *rng.choice(sorted(set("abc") - {rare}), 39)])
    data = pd.DataFrame({"g": group, "x": rng.standard_normal(40)})
    data["y"] = group.map(effects) + 3 * data["x"] + 0.1 * rng.standard_normal(40)
    found = rs.bootstrap("y ~ g + x", data, draws=100, seed=0)
    np.testing.assert_allclose(
        found.intervals(method="percentile"), np.repeat([[100], [100], [300], [3]], 2, axis=1), atol=0.5
    )
    assert found.coef_draws.isna().any().tolist() == [rare == "a", rare == "a", True, False]
    bounds = found.predict_intervals({"g": ["a", "b", "c", "b"], "x": [0, 0, 0, np.nan]}, method="percentile")
    np.testing.assert_allclose(bounds, np.repeat([[100], [200], [400], [np.nan]], 3, axis=1), atol=0.5)
    assert "lost a factor level" in found.notes[-1]


def test_clusters_widen_the_intervals_and_are_no_candidate():
    x, y = design("iid", 2, seed=0, n=30)
    data = pd.DataFrame({"y": y, "x": x[:, 0], "firm": [f"f{i}" for i in range(30)]}).iloc[np.arange(270) // 9]
    clustered = rs.bootstrap("y ~ .", data, cluster="firm", keep="x", draws=300, seed=0)
    assert clustered.inclusion.index.tolist() == ["x"]
    ratio = clustered.std_errors / rs.bootstrap("y ~ x", data, keep="x", draws=300, seed=0).std_errors
    np.testing.assert_allclose(ratio, 3, rtol=0.25)


def test_tiny_data_and_a_users_criterion():
    found = rs.bootstrap("y ~ .", rs.datasets.hald()[:7], criterion=lambda rss, k: rss * 2**k, draws=30, seed=0)
    found = pickle.loads(pickle.dumps(found))
    assert sum(found.shares) == pytest.approx(1)
    assert "fitted perfectly" in str(found).replace("\n", " ")
    assert max(map(len, str(found).splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": 1}, "draws must"),
        ({"block": 17}, "block must"),
        ({"block": 4, "cluster": "cyl"}, "Choose one"),
        ({"cluster": np.ones(32)}, "one cluster"),
        ({"cluster": "cyll"}, "Did you mean 'cyl'"),
        ({"resample": "residual"}, "Did you mean 'residuals'"),
        ({"resample": "residuals", "family": "gamma"}, "cannot move to another row"),
        ({"cluster": ["cyl", "gear"]}, "one kind of cluster"),
        ({"criterion": "wald"}, "cannot be repeated"),
        ({"time_limit": 0}, "time limit"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        rs.bootstrap("mpg ~ wt + hp", CARS, **options)


def test_bad_intervals():
    found = rs.bootstrap("mpg ~ wt", CARS, draws=5)
    with pytest.raises(rs.RegselectError, match="between 0 and 1"):
        found.intervals(95)
    with pytest.raises(rs.RegselectError, match="Unknown method"):
        found.intervals(method="bca")


def test_a_lost_level_is_left_out_whether_or_not_its_factor_is_chosen():
    """Counting it as zero only where the factor is dropped would pull its interval towards zero."""
    found = rs.bootstrap("mpg ~ wt + C(carb)", CARS, draws=40, seed=3)
    lost = [not (CARS["carb"].iloc[plain(rng)] == 6).any() for rng in streams(3, 40)]
    assert found.coef_draws["C(carb)[T.6]"].isna().tolist() == lost


@pytest.mark.parametrize("seed", range(12))
def test_choosing_for_many_resamples_at_once_changes_nothing(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([22, 40, 200]), rng.integers(1, 14)
    x, y = design(rng.choice(["ar", "eq", "weak"]), p, seed, n)
    options = {
        "criterion": ["sawa", "aic", "ebic", "cp", "gcv", 0.3][seed % 6],
        "intercept": seed % 5 > 0,
        "weights": rng.uniform(1, 3, n),
        "max_size": rng.integers(1, p + 1),
        **[{}, {"resample": "residuals", "min_size": 1}, {"cluster": rng.integers(15, size=n)}, {"keep": "x0"}][
            seed % 4
        ],
    }
    quick = rs.bootstrap(x + 100, y, draws=15, seed=seed, **options)
    monkeypatch.setattr(BySize, "of", lambda *_: None)
    slow = rs.bootstrap(x + 100, y, draws=15, seed=seed, **options)
    np.testing.assert_allclose(quick.coef_draws, slow.coef_draws, rtol=1e-6, atol=1e-9)


def test_a_resample_that_separates_has_infinite_coefficients():
    data = pd.DataFrame({"y": [0, 1] * 20 + [1] * 9 + [0], "rare": [0] * 40 + [1] * 10})
    found = rs.bootstrap("y ~ rare", data, family="binomial", draws=20, seed=0)
    assert found.coef_draws["rare"].max() == found.intervals(method="percentile").loc["rare", "upper"] == np.inf
    assert found.std_errors.isna().tolist() == [False, True]
    assert np.isfinite(found.intervals()).all(axis=None)
    assert "separation" in found.notes[-1]


def test_the_report_names_a_long_winner():
    x, y = design("iid", 26, seed=0, n=300)
    data = pd.DataFrame(x).add_prefix("a_rather_long_name_").assign(y=y)
    found = rs.bootstrap("y ~ .", data, draws=3, seed=0)
    assert found.best.formula in found.sections()[0]
