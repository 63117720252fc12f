"""Fitting, saving and predicting."""

import io
import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs

CARS = rs.datasets.mtcars()
FIT = "fit mtcars.csv --formula 'mpg ~ wt + hp'"
SELECT = "select mtcars.csv --response mpg"


def read(text):
    return pd.read_csv(io.StringIO(text))


def test_fit(run):
    expected = rs.fit("mpg ~ wt + hp", CARS, cluster=["carb", "gear"]).table()
    assert read(run(f"{FIT} --cluster carb --cluster gear --csv"))["std_error"].tolist() == approx(
        expected["std_error"].tolist()
    )
    assert json.loads(run(f"{FIT} --absorb cyl --json"))["within_r2"] == rs.fit("mpg ~ wt + hp | cyl", CARS).within_r2


@pytest.mark.parametrize(
    "line",
    [
        FIT,
        SELECT,
        "subsets mtcars.csv --response mpg",
        "stepwise mtcars.csv --response mpg",
        "compare mtcars.csv 'mpg ~ wt' 'mpg ~ wt + hp'",
    ],
)
def test_a_saved_model_predicts_as_the_command_that_saved_it(run, line):
    options = "--interval mean --level 0.9 --id cyl"
    direct = run(f"{line} --save model.json --table table.tex --predict mtcars.csv {options}")
    assert run(f"predict model.json mtcars.csv {options}") == direct
    assert r"\toprule" in Path("table.tex").read_text()


@pytest.mark.parametrize("kind", ["mean", "observation"])
def test_bounds_say_which_they_are(run, kind):
    run(f"{FIT} --save model.json")
    usual = rs.fit("mpg ~ wt + hp", CARS).to_statsmodels().get_prediction().conf_int(kind == "observation", alpha=0.2)
    line = f"predict model.json mtcars.csv --interval {kind} --level 0.8"
    assert read(run(line))[[f"{kind}_lower", f"{kind}_upper"]].to_numpy() == approx(usual)
    record = json.loads(run(f"{line} --json"))
    assert (record["interval"], record["level"], record["predictions_upper"]) == (kind, 0.8, approx(usual[:, 1]))


def test_ids_come_through_as_typed(run):
    run(f"{FIT} --save model.json")
    Path("new.csv").write_text("Cars to price\nid;wt;hp\n007;2,5;100\nÆ, b;?;90\n=1+1;3;90\n", encoding="cp1252")
    lines = run("predict model.json new.csv --id id --encoding cp1252 --header 2 --na ? --decimal ,").splitlines()
    assert [line.rpartition(",")[0] for line in lines] == ["id", "007", '"Æ, b"', "'=1+1"]
    expected = rs.fit("mpg ~ wt + hp", CARS).predict({"wt": [2.5, np.nan, 3], "hp": [100, 90, 90]})
    assert read("\n".join(lines))["mpg"].tolist() == approx(expected.tolist(), nan_ok=True)


@pytest.mark.parametrize("line", [SELECT, "fit mtcars.csv --formula 'carb ~ wt' --family poisson"])
def test_predict_does_not_import_numba(run, line):
    run(f"{line} --save model.json")
    script = (
        "import sys; from regselect.cli import main;"
        "print(main(['predict', 'model.json', 'mtcars.csv', '--interval', 'observation']), 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.endswith("0 False\n")


def test_memory_does_not_grow_with_the_rows(run):
    run(f"{FIT} --save model.json")
    peaks = []
    for copies in 10_000, 40_000:
        Path("new.csv").write_text("wt,hp,note\n" + f"2.5,100,{'x' * 200}\n" * 10 * copies)
        tracemalloc.start()
        run("predict model.json new.csv --threads 1 --output out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert Path("out.csv").read_text().count("\n") == 400_001
    assert peaks[1] < 1.3 * peaks[0]


def test_a_forecast(run):
    run("fit longley.csv --formula 'y ~ lag(y) + x1' --save model.json")
    Path("future.csv").write_text("x1\n118\n120\n123\n")
    printed = read(run("predict model.json future.csv --forecast --level 0.8"))
    assert list(printed) == ["prediction", "observation_lower", "observation_upper"]
    assert printed.to_numpy() == approx(rs.load("model.json").forecast("future.csv", 0.8).to_numpy())


def test_a_logistic_model_predicts_on_either_scale(run):
    run("fit mtcars.csv --formula 'am ~ wt' --family binomial --save model.json")
    log_odds = read(run("predict model.json mtcars.csv --scale link"))["linear_predictor"]
    assert log_odds.tolist() == approx((12.04037 - 4.02397 * CARS["wt"]).tolist(), abs=1e-4)
    assert read(run("predict model.json mtcars.csv"))["am"].tolist() == approx((1 / (1 + np.exp(-log_odds))).tolist())


def test_inference(run):
    expected = rs.select("mpg ~ .", CARS).inference(0.9)
    record = json.loads(run(f"{SELECT} --inference --level 0.9 --json"))
    assert record["inference"]["wt"] == approx(expected.loc["wt"].to_dict())
    assert "lower 90%" in run(f"{SELECT} --inference --level 0.9")


def test_a_table_is_printed_without_a_file(run):
    assert run(f"{FIT} --table") == rs.regression_table([rs.fit("mpg ~ wt + hp", CARS)]) + "\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict model.json mtcars.csv --output model.json", "also an input"),
        ("predict model.json mtcars.csv --output ./mtcars.csv", "also an input"),
        ("predict mtcars.csv model.json", "mtcars.csv"),
        ("predict model.json hald.csv", "Cannot predict from 'hald.csv'"),
        ("predict model.json mtcars.csv --id name", "'name'"),
        ("predict model.json mtcars.csv --level 0.9", "--interval"),
        ("predict model.json mtcars.csv --interval mean --level 95", "between 0 and 1"),
        (f"{FIT} --interval mean", "--predict"),
        (f"{FIT} --save model.pkl", "Name it 'model.json'"),
        (f"{FIT} --table out.pdf", ".tex"),
        (f"{SELECT} --inference --csv", "--inference"),
    ],
)
def test_mistakes(run, line, message):
    run(f"{FIT} --save model.json")
    assert message in run(line, 2)
