import json

import pytest

import regselect as rs
from regselect.cli import main


@pytest.fixture
def run(data_path, capsys):
    def run(command, *arguments):
        assert main([command, str(data_path("mtcars")), "--response", "mpg", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return run


def test_average(run, data_path):
    expected = rs.average("mpg ~ .", rs.datasets.mtcars(), prior=0.3)
    printed = json.loads(run("average", "--prior", 0.3, "--json"))
    assert (printed["exact"], printed["n_models"]) == (True, 1024)
    assert printed["inclusion"] == pytest.approx(expected.inclusion.to_dict())
    predictions = json.loads(run("average", "--prior", 0.3, "--predict", data_path("mtcars"), "--json"))["predictions"]
    assert predictions == pytest.approx(expected.predict(rs.datasets.mtcars()).tolist())


def test_bootstrap(run, data_path, tmp_path):
    expected = rs.bootstrap("mpg ~ .", rs.datasets.mtcars(), cluster="hp", draws=20, seed=1)
    options = "--cluster", "hp", "--draws", 20, "--seed", 1
    printed = json.loads(run("bootstrap", *options, "--json", "--report", tmp_path / "page.html"))
    assert printed["inclusion"] == expected.inclusion.to_dict()
    assert "resamples of 22 clusters" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert run("bootstrap", *options, "--csv").startswith("coefficient,term,inclusion,coef,std_error,lower,upper\n")
    assert run("bootstrap", *options, "--predict", data_path("mtcars")).startswith("prediction,mean_lower,mean_upper\n")


def test_simulate(run):
    options = "--truth", "mpg ~ wt + qsec", "--criterion", "aic,3", "--errors", "t5", "--draws", 50, "--json"
    printed = json.loads(run("simulate", *options))
    assert (printed["true_terms"], list(printed["criteria"])) == (["wt", "qsec"], ["aic", "penalty=3"])


def test_bootstrap_predicts_without_bounds_where_it_has_none(run, data_path):
    assert run("bootstrap", "--absorb", "cyl", "--draws", 10, "--predict", data_path("mtcars")).startswith("mpg\n")


def test_validate(run):
    expected = rs.validate("mpg ~ .", rs.datasets.mtcars(), criterion=["aic", "schwarz"], folds=4, seed=1).table()
    printed = run("validate", "--criterion", "aic,schwarz", "--folds", 4, "--no-rolling", "--seed", 1, "--csv")
    assert [float(line.split(",")[1]) for line in printed.splitlines()[1:]] == pytest.approx(list(expected["error"]))
