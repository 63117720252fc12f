"""The reader as the public functions use it."""

import numpy as np
import pandas as pd
import pytest

import regselect as rs


@pytest.fixture
def plants():
    rng = np.random.default_rng(0)
    dose = pd.Categorical(["mid"] * 40 + ["high"] * 40 + ["low"] * 10, ["none", "low", "mid", "high"])
    x = rng.normal(size=90).round(2)
    return pd.DataFrame({"y": (x + 3 * dose.codes + rng.normal(size=90)).round(2), "x": x, "dose": dose})


def test_an_unused_level_costs_nothing(plants):
    assert list(rs.select("y ~ .", plants).best.coef.index) == ["Intercept", "x", "dose[T.mid]", "dose[T.high]"]


@pytest.mark.parametrize("kind", ["csv", "parquet", "dask"])
def test_streamed_equals_in_memory(small_chunks, plants, tmp_path, kind):
    data = tmp_path / f"plants.{kind}"
    if kind == "csv":
        plants["dose"] = plants.dose.astype(str)
        plants.to_csv(data, sep=";", decimal=",")
    elif kind == "parquet":
        pytest.importorskip("pyarrow")
        plants.to_parquet(data)
    else:
        data = pytest.importorskip("dask.dataframe").from_pandas(plants, npartitions=4)
    pd.testing.assert_series_equal(rs.select("y ~ .", data).best.coef, rs.select("y ~ .", plants).best.coef)


def test_predictions_from_a_file_line_up_with_its_rows(plants, write):
    best = rs.select("y ~ .", plants).best
    expected = best.predict(pd.DataFrame({"x": [1.5, None, 2], "dose": ["mid", None, "low"]}))
    pd.testing.assert_series_equal(best.predict(write("Dose;X\nMID ;1,5\n;\nlow;2\n")), expected)


def test_filip_from_a_file_keeps_seven_digits(data_path, read_data):
    certified = read_data("filip_certified").query("quantity == 'coef'").value
    found = rs.select("y ~ .", data_path("filip"), min_size=10, top=1)
    np.testing.assert_allclose(found.best.coef, certified, rtol=1e-7)
