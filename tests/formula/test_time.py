"""Lags by unit and time, the order of the rows, and the history that a model keeps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import regselect as rs
from regselect import RegselectError
from regselect.data import Chunk
from regselect.formula import periods_of

N = 40
DAYS = pd.date_range("2023-12-01", periods=N)
FRIDAYS = pd.date_range("2023-12-01", periods=N, freq="W-FRI")
TIMES = {
    "years": np.arange(1980, 1980 + N),
    "every fifth year": np.arange(N) * 5 + 1800,
    "quarters as R writes them": 1990 + np.arange(N) / 4,
    "months to two decimals": np.round(1990 + np.arange(N) / 12, 2),
    "tenths": np.arange(N) * 0.1,
    "yyyymm": pd.period_range("2020-03", periods=N, freq="M").strftime("%Y%m").astype(int),
    "yyyyq": pd.period_range("2020Q2", periods=N, freq="Q").strftime("%Y%q").astype(int),
    "yyyymmdd": DAYS.strftime("%Y%m%d").astype(int),
    "periods": pd.period_range("2020Q2", periods=N, freq="Q"),
    "mid-months": pd.date_range("2020-01-01", periods=N, freq="MS") + pd.Timedelta(days=14),
    "weeks with a holiday": FRIDAYS.where(np.arange(N) != 4, FRIDAYS - pd.Timedelta(days=1)),
    **{
        freq: pd.date_range("2020-01-01", periods=N, freq=freq)
        for freq in ("YS", "YE", "QS", "QE", "MS", "ME", "BME", "BMS", "W", "2W", "28D", "D", "B", "h", "15min")
    },
}


def noise(n, seed=0):
    return np.random.default_rng(seed).normal(size=n)


def lagged(model, data):
    """The values of a model's only regressor, as `predict` sees them."""
    intercept, slope = model.coef
    return ((model.predict(data) - intercept) / slope).to_numpy()


@pytest.fixture
def series():
    return pd.DataFrame({"year": np.arange(1980, 1980 + N), "x": noise(N, 1), "y": noise(N)})


@pytest.fixture
def panel():
    firm, year = np.divmod(np.arange(90), 9)
    return pd.DataFrame({"firm": firm, "year": year + 2000, "x": noise(90, 1), "y": noise(90)})


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_lags_go_by_time_in_any_order_and_a_gap_is_missing(series, times):
    data = series.assign(when=times)
    shuffled = data.drop(20).sample(frac=1, random_state=0)
    model = rs.fit("y ~ lag(x)", shuffled, time="when")
    assert model.n_obs == N - 3
    assert_allclose(lagged(model, shuffled), data.x.drop(20).reindex(data.index).shift()[shuffled.index])


def test_lags_and_differences_of_an_unbalanced_panel_are_those_of_a_merge(panel):
    data = panel.assign(firm="f" + panel.firm.astype(str)).sample(frac=0.8, random_state=0)
    before = data.assign(year=data.year + 2).merge(data, "right", ["firm", "year"], suffixes=("_before", ""))
    expected = rs.fit("I(y - y_before) ~ x_before + I(x - x_before)", before)
    model = rs.fit("diff(y, 2) ~ lag(x, 2) + diff(x, lag=2)", data, unit="firm", time="year")
    assert model.n_obs == expected.n_obs
    assert_allclose(model.coef, expected.coef)


def test_periods_count_steps():
    chunk = Chunk(pd.RangeIndex(5), {"t": np.array([10.0, 0, np.nan, 25, 5])})
    assert_array_equal(periods_of(chunk, None, "t"), [2, 0, np.nan, 5, 1])


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"time": "year"}, "more than one row in which 'year' is 2000.*unit="),
        ({"year": lambda d: d.year.clip(2001)}, {"unit": "firm", "time": "year"}, "'firm' is 0 and 'year' is 2001"),
        ({"t": np.cumsum(abs(noise(90)))}, {"time": "t"}, "no regular step"),
        ({"t": DAYS[0] + pd.to_timedelta(np.cumsum(np.arange(90) % 9 + 1), "D")}, {"time": "t"}, "no regular step"),
        ({"t": lambda d: "wave " + d.year.astype(str)}, {"unit": "firm", "time": "t"}, "numbers or dates"),
    ],
)
def test_times_that_cannot_be_gone_by(panel, change, options, message):
    with pytest.raises(RegselectError, match=message):
        rs.fit("y ~ lag(x)", panel.assign(**change), **options)


WRONG_ORDERS = {
    "a panel": (lambda s, p: p, "'year' starts again. Give time='year', and unit="),
    "of two years": (lambda s, p: p[p.year < 2002], "starts again"),
    "with years under another name": (lambda s, p: p.rename(columns={"year": "Jahr"}), "'Jahr' starts again"),
    "with waves": (lambda s, p: p.assign(wave=p.year - 1999).drop(columns="year"), "'wave' starts again"),
    "with uneven years": (lambda s, p: p.assign(year=[92, 95, 99] * 30), "starts again"),
    "with school years": (lambda s, p: p.assign(year=["2003/2004", "2009/2010", "2012/2013"] * 30), "starts again"),
    "shuffled": (lambda s, p: p.sample(frac=1, random_state=0), "starts again"),
    "sorted by year": (lambda s, p: p.sort_values(["year", "firm"]), "each 'year' has a row for each 'firm'"),
    "in the index": (lambda s, p: p.set_index(["firm", "year"]), "'year' starts again"),
    "newest year first": (lambda s, p: s[::-1], "'year' runs backwards"),
    "newest date first": (lambda s, p: s.assign(year=0, sold=DAYS[::-1].astype(str)), "'sold' runs backwards"),
    "newest index first": (lambda s, p: s[["x", "y"]].set_axis(DAYS[::-1]), "runs backwards"),
}
RIGHT_ORDERS = {
    "years": {},
    "quarters": {"year": 2000 + np.arange(N) // 4, "quarter": np.arange(N) % 4 + 1},
    "seasons": {"year": 2000 + np.arange(N) // 4, "season": list("abcd") * 10},
    "months alone": {"year": 0, "month": np.arange(N) % 12 + 1},
    "two-digit years": {"year": (80 + np.arange(N)) % 100},
    "periods of the day": {"year": 0, "date": DAYS[np.arange(N) // 8], "period": np.arange(N) % 8},
    "another date": {"year": 0, "date": DAYS, "delivered": DAYS[np.argsort(noise(N))]},
    "years of building": {"year": 0, "built": np.round(1960 + 20 * noise(N))},
    "durations": {"year": 0, "time": np.round(60 + 20 * noise(N))},
    "an unreadable column": {"remark": ["12 (est.)", *map(str, range(N - 1))]},
}


@pytest.mark.parametrize(("make", "message"), WRONG_ORDERS.values(), ids=WRONG_ORDERS)
def test_an_order_that_the_data_shows_to_be_wrong_is_refused(series, panel, make, message):
    with pytest.raises(RegselectError, match=message):
        rs.fit("y ~ lag(x)", make(series, panel))


@pytest.mark.parametrize("columns", RIGHT_ORDERS.values(), ids=RIGHT_ORDERS)
def test_ordinary_series_go_by_the_order_of_the_rows(series, columns):
    model, plain = rs.fit("y ~ lag(x)", series.assign(**columns)), rs.fit("y ~ lag(x)", series[["x", "y"]])
    assert_allclose(model.coef, plain.coef)
    assert model.notes == plain.notes


def test_with_units_alone_the_order_counts_within_each(panel):
    expected = rs.fit("y ~ lag(x)", panel, unit="firm", time="year")
    assert_allclose(rs.fit("y ~ lag(x)", panel.sort_values("year"), unit="firm").coef, expected.coef)
    with pytest.raises(RegselectError, match="runs backwards"):
        rs.fit("y ~ lag(x)", panel[::-1], unit="firm")


def test_each_lag_of_a_range_needs_the_one_before(series, parse):
    found = rs.select("y ~ lag(x, 0:3)", series, top=100)
    names = ("x", "lag(x, 1)", "lag(x, 2)", "lag(x, 3)")
    assert {model.terms for model in found.models} == {names[:size] for size in range(5)}
    formula = parse("y ~ lag(x) + g:lag(x, 1:3) - g:lag(x, 2)")
    assert formula.names == ("lag(x)", "g:lag(x, 1)", "g:lag(x, 3)")
    assert formula.needs == {0: set(), 1: {0}, 2: {1}}


@pytest.mark.parametrize("options", [{}, {"time": "year"}])
@pytest.mark.parametrize("term", ["lag(y, 3)", "lag(diff(y), 2)", "diff(lag(scale(x)))", "lag(g)", "lag(poly(x, 2))"])
def test_predictions_continue_from_the_history(series, tmp_path, term, options):
    data = series.assign(g=np.where(series.x > 0, "up", "down"))
    rs.fit(f"y ~ {term}", data[:30], **options).save(tmp_path / "model.json")
    model = rs.load(tmp_path / "model.json")
    whole = model.predict(data)
    assert whole[:30].count() == model.n_obs and whole[3:].notna().all()
    data[30:].to_csv(tmp_path / "new.csv", index=False)
    for new in (data[30:], data[30:].reset_index(drop=True), tmp_path / "new.csv"):
        assert_allclose(model.predict(new), whole[30:])
    assert_allclose(model.predict(data[29:])[1:], whole[30:])
    assert_allclose(model.predict(data.loc[30:30, ["year"]]), whole[30:31])
    for rows in (data[:1], data[:12], data[:30], data[10:20], data[25:35], data[34:]):
        part = model.predict(rows)  # a row whose lags are neither given nor stored has no prediction
        assert part[3:].notna().all()
        assert_allclose(part.dropna(), whole[part.dropna().index])


@pytest.mark.parametrize("index", [TIMES["QE"], TIMES["periods"], TIMES["every fifth year"]])
def test_an_index_says_whether_new_rows_follow(series, index):
    data = series[["x", "y"]].set_axis(index)
    model = rs.fit("y ~ lag(x)", data.iloc[:30])
    assert_allclose(lagged(model, data.iloc[30:]), data.x.iloc[29:-1])
    for start in (10, 31):
        assert_allclose(lagged(model, data.iloc[start:]), data.x.iloc[start:].shift())


def test_each_unit_has_its_own_history_and_no_more_is_kept(panel, tmp_path):
    model = rs.fit("y ~ lag(y, 2)", panel[panel.year < 2007], unit="firm", time="year")
    new = panel[panel.year >= 2007].sample(frac=1, random_state=0)
    assert_allclose(lagged(model, new.drop(columns="y")), panel.y.shift(2)[new.index])
    assert model.predict(new.assign(firm=99 + new.firm)).isna().all()
    text = model.save(tmp_path / "model.json").read_text()
    assert [repr(y) in text for y in panel.y] == panel.year.isin([2005, 2006]).tolist()


@pytest.mark.parametrize("n_rows", [0, 1, 10])
def test_the_order_of_new_rows_is_checked_too(series, n_rows):
    model = rs.fit("y ~ lag(x)", series)
    assert len(model.predict(series[:n_rows])) == n_rows
    assert rs.fit("diff(y) ~ x", series).predict(series[::-1]).notna().all()
    for call in (model.predict, model.forecast):
        with pytest.raises(RegselectError, match=r"runs backwards.*sorted by 'year'"):
            call(series[::-1])


def test_newey_west_errors_need_the_order_too(series):
    with pytest.raises(RegselectError, match=r"Newey-West.*runs backwards"):
        rs.fit("y ~ x", series[::-1], vcov="hac")


@pytest.mark.parametrize(
    ("first", "year", "period", "per_year"),
    [(1990, 1, 0.1, 4), (1990, 1, 0.1, 2), (1990, 1, 0.01, 12), (80, 100, 1, 12), (1990, 10, 1, 2), (1990, 100, 1, 4)],
)
def test_a_year_and_its_period_in_one_number_lose_no_rows(series, first, year, period, per_year):
    years, periods = np.divmod(np.arange(N) + 1, per_year)
    coded = series.assign(year=(first + years) * year + (periods + 1) * period)
    model = rs.fit("y ~ lag(x)", coded[:-1], time="year")
    assert model.n_obs == N - 2
    assert model.predict(coded[-1:]).notna().all()


def test_other_periods_that_start_again_are_refused(series):
    years, periods = np.divmod(np.arange(N), 13)
    with pytest.raises(RegselectError, match="no regular step"):
        rs.fit("y ~ lag(x)", series.assign(year=100 * (20 + years) + periods + 1), time="year")
