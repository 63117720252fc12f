"""Formulas from end to end, through `fit` and `predict`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import regselect as rs

CARS = rs.datasets.mtcars()


def test_the_last_rows_alone_count_their_days_from_the_first_fitted_one(frame):
    model = rs.fit("y ~ I((day - min(day)).dt.days)", frame)
    assert_allclose(model.predict(frame[-3:]), model.predict(frame)[-3:])


def test_levels_choose_the_rows():
    assert rs.fit("mpg ~ factor(cyl, levels=c(4, 6))", CARS).n_obs == 18


def test_a_declared_factor_is_compared_by_its_numbers():
    declared = rs.fit("mpg ~ I(cyl == 4)", CARS, categorical="cyl")
    assert_allclose(declared.coef, smf.ols("mpg ~ I(cyl == 4)", CARS).fit().params)
    assert_allclose(declared.predict(CARS[:3]), declared.predict(CARS)[:3])


@pytest.mark.parametrize("term", ["I(foreign == 1)", "I(foreign == 'Foreign')", "as.numeric(foreign)"])
def test_a_labelled_column_is_compared_by_its_codes(tmp_path, term):
    pytest.importorskip("pyreadstat")
    data = pd.DataFrame({"mpg": CARS.mpg.to_numpy(), "foreign": CARS.am.to_numpy(np.int8)})
    data.to_stata(tmp_path / "auto.dta", write_index=False, value_labels={"foreign": {0: "Domestic", 1: "Foreign"}})
    model, plain = rs.fit(f"mpg ~ {term}", tmp_path / "auto.dta"), rs.fit("mpg ~ foreign", data)
    assert_allclose(model.coef, plain.coef)
    assert_allclose(rs.load(model.save(tmp_path / "model.json")).predict(data), plain.predict(data))


def test_as_numeric_gives_positions_as_in_r_or_asks():
    data = CARS.assign(kids=CARS.cyl.map({4: "2", 6: "5", 8: "6+"}), position=CARS.cyl / 2 - 1)
    for term in ("as.numeric(kids)", "as.numeric(factor(cyl))"):
        model = rs.fit(f"mpg ~ {term}", data, categorical="kids")
        assert_allclose(model.coef, rs.fit("mpg ~ position", data).coef)
    with pytest.raises(rs.RegselectError, match="has numbers for levels"):
        rs.fit("mpg ~ as.numeric(cyl)", CARS, categorical="cyl")


def test_statsmodels_refits_the_best_formula():
    best = rs.select("mpg ~ hp + I(hp^2) + qsec", CARS, keep="I(hp^2)").best
    assert "I(hp^2)" in best.terms
    assert smf.ols(best.formula, CARS).fit().ssr == pytest.approx(best.rss)


@pytest.mark.parametrize("term", ["wt * (am == 1)", "is.na(log(wt - 2.5))", "cut(wt, 3)", "poly(wt, hp, degree=2)"])
def test_a_formula_refits_and_predicts_one_row(term):
    model = rs.fit(f"mpg ~ {term}", CARS)
    assert rs.fit(model.formula, CARS).rss == pytest.approx(model.rss)
    assert_allclose(model.predict(CARS[4:5]), model.predict(CARS)[4:5])


@pytest.mark.parametrize("name", ["Prix\xa0($)", "売上\u3000高"])
def test_names_print_as_typed(name):
    found = rs.select("mpg ~ .", CARS[["mpg", "wt"]].rename(columns={"wt": name}))
    assert found.best.formula == f"mpg ~ `{name}`"
    assert "\\" not in str(found)


@pytest.mark.parametrize("form", ["frame", "parquet", "dta"])
@pytest.mark.parametrize("test", ['grade >= "mid"', '"low" < grade'])
def test_an_ordered_factor_is_compared_in_its_order(frame, tmp_path, form, test):
    grades = pd.Categorical.from_codes(frame.k.astype(int) % 3, ["low", "mid", "high"], ordered=True)
    source = data = frame[["y"]].assign(grade=grades)
    if form != "frame":
        pytest.importorskip("pyarrow")
        (data.to_stata if form == "dta" else data.to_parquet)(source := tmp_path / f"data.{form}")
    model = rs.load(rs.fit(f"y ~ I({test})", source).save(tmp_path / "model.json"))
    means = data.y.groupby(grades != "low").mean()
    assert model.predict({"grade": ["high", "low"]}).tolist() == pytest.approx([means[True], means[False]])
    with pytest.raises(rs.RegselectError, match="is new"):
        model.predict({"grade": ["high", "none"]})
