"""Forecasts against the recursion and the variance written out by hand, and against statsmodels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter
from statsmodels.tsa.ar_model import AutoReg

import regselect as rs
from regselect import RegselectError


def simulated(n, seed=0):
    x, errors = np.random.default_rng(seed).normal(size=(2, n))
    return pd.DataFrame({"t": np.arange(n), "x": x, "y": lfilter([1], [1, -0.6, -0.2], 1 + x + errors)})


def by_hand(beta, past, x):
    y = list(past)
    for value in x:
        y.append(beta @ [1, y[-1], y[-2], value])
    return np.array(y[len(past) :])


@pytest.mark.parametrize("options", [{}, {"time": "t"}])
def test_a_forecast_is_the_recursion_with_the_delta_method(options, tmp_path):
    data = simulated(68)
    past, future = data[:60], data[60:]
    model = rs.fit("y ~ lag(y, 1:2) + x", past, **options)
    beta = model.coef.to_numpy()
    expected = by_hand(beta, past.y, future.x)
    slopes = np.array([(by_hand(beta + 1e-7 * unit, past.y, future.x) - expected) / 1e-7 for unit in np.eye(4)])
    responses = lfilter([1], [1, *-beta[1:3]], np.eye(8)[0])
    variance = model.rss / 54 * np.cumsum(responses**2) + np.diag(slopes.T @ model.cov.to_numpy() @ slopes)
    loaded = rs.load(model.save(tmp_path / "model.json"))
    for found in (model.forecast(future), loaded.forecast(future.drop(columns="y").reset_index(drop=True))):
        assert_allclose(found.prediction, expected)
        assert_allclose(found.upper - found.prediction, 2.004879288 * np.sqrt(variance), rtol=1e-5)
    assert_allclose(model.forecast(future)[:1], model.predict_intervals(future[:1], observation=True))


def test_a_long_series_has_the_forecasts_of_statsmodels():
    data = simulated(20_000)
    theirs = AutoReg(data.y, 2).fit().get_prediction(20_000, 20_011)
    found = rs.fit("y ~ lag(y, 1:2)", data).forecast(12, level=0.8)
    assert_allclose(found.prediction, theirs.predicted_mean)
    assert_allclose(found[["lower", "upper"]], theirs.conf_int(0.2), atol=3e-3)


@pytest.mark.parametrize("response", ["diff(y)", "log(y)", "I(100 * diff(log(y)))", "diff(y, 4)", "sqrt(y)"])
def test_a_transformed_response_forecasts_as_its_column_would(response, parse, values_of):
    data = simulated(66).assign(y=lambda d: 50 + d.y.cumsum())
    computed = data.assign(y=values_of(parse(f"{response} ~ 1").response, data)[0])
    found = rs.fit(f"{response} ~ lag({response}, 1:2) + lag(x)", data[:60], time="t").forecast(data[60:])
    expected = rs.fit("y ~ lag(y, 1:2) + lag(x)", computed[:60], time="t").forecast(data[60:])
    assert_allclose(found, expected, rtol=1e-4)


@pytest.mark.parametrize("effects", ["", " | firm"])
def test_units_are_forecast_each_from_its_own_history_in_any_order(effects):
    data = pd.concat([simulated(26, seed).assign(firm=f"f{seed}") for seed in range(4)], ignore_index=True)
    past, future = data[data.t < 20], data[data.t >= 20].iloc[:-2]
    model = rs.fit("y ~ lag(y, 1:2) + x" + effects, past, unit="firm", time="t")
    together = model.forecast(future.sample(frac=1, random_state=0))
    for firm, rows in future.groupby("firm"):
        alone = model.forecast(rows)
        assert_allclose(together.loc[rows.index], alone)
        assert_allclose(model.predict(rows.assign(y=alone.prediction)), alone.prediction, err_msg=firm)


def test_a_missing_regressor_ends_the_forecast_there():
    data = simulated(65).assign(x=lambda d: d.x.mask(d.t == 62))
    found = rs.fit("y ~ lag(y) + x", data[:60], time="t").forecast(data[60:])
    assert found.notna().sum(axis=1).tolist() == [3, 3, 0, 0, 0]


def test_without_lags_of_the_response_a_forecast_is_a_prediction():
    data = simulated(65)
    model = rs.fit("y ~ lag(x, 0:2)", data[:60])
    assert_allclose(model.forecast(data[60:]), model.predict_intervals(data[60:], observation=True))


@pytest.mark.parametrize(
    ("formula", "future", "message"),
    [
        ("y ~ lag(y)", {"t": [70, 71]}, "must begin in the period after"),
        ("y ~ lag(y)", {"t": [60, 60]}, "more than one row"),
        ("y ~ lag(y) + x", {"t": [60, 61]}, "'x'"),
        ("y ~ lag(y) + x", 2, "future values of 'x'"),
        ("y ~ lag(y)", 10**9, "1,000 steps"),
        ("abs(y) ~ lag(y)", {"t": [60, 61]}, "Compute the response as a column"),
    ],
)
def test_what_cannot_be_forecast(formula, future, message):
    with pytest.raises(RegselectError, match=message):
        rs.fit(formula, simulated(60), time="t").forecast(future)


@pytest.mark.parametrize(
    "times",
    [
        np.arange(1900, 2028, 2),
        1990 + np.arange(64) / 4,
        pd.bdate_range("2024", periods=64),
        np.arange(64).astype("M8[M]"),
    ],
    ids=["years", "quarters", "business days", "months"],
)
@pytest.mark.parametrize("response", ["y", "diff(y)"])
def test_a_number_of_periods_stands_for_the_next_times(times, response, tmp_path):
    data = simulated(64).assign(t=times)
    model = rs.load(rs.fit(f"{response} ~ lag({response}, 1:2)", data[:60], time="t").save(tmp_path / "model.json"))
    assert_allclose(model.forecast(4), model.forecast(data[60:]))


@pytest.mark.parametrize("firms", [["a", "b", "c"], [7, 8, 9]])
@pytest.mark.parametrize(("formula", "time"), [("y ~ lag(y) + t | firm", "t"), ("y ~ lag(y)", None)])
def test_a_number_of_periods_continues_every_unit(firms, formula, time):
    series = [simulated(23 + seed, seed).assign(firm=firm) for seed, firm in enumerate(firms)]
    model = rs.fit(formula, pd.concat([rows[:-3] for rows in series]), unit="firm", time=time)
    for firm, rows in zip(firms, series, strict=True):
        assert_allclose(model.forecast(3).loc[str(firm)], model.forecast(rows[-3:]))


def test_the_first_step_allows_for_absorbed_effects_as_a_longer_forecast_does():
    data = pd.concat([simulated(9, seed).assign(firm=seed) for seed in range(4)])
    model = rs.fit("y ~ lag(y) | firm", data, unit="firm", time="t")
    assert_allclose(model.forecast(3).xs(1, level="step"), model.forecast(1), rtol=1e-6)
