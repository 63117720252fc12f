import inspect
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from regselect.cli.commands import HOMES, load
from regselect.cli.parser import build

SELECT = "select mtcars.csv --response mpg"


def test_the_main_job(run):
    out = run(SELECT)
    assert all(part in out for part in ("Sawa", "proven best", "mpg in mtcars.csv", " 1  wt, qsec, am ", "-3.9165"))


def test_json(run):
    record = json.loads(run(f"{SELECT} --json"))
    assert (record["criterion"], record["n_obs"], record["proven"], record["notes"]) == ("sawa", 32, True, [])
    first = record["models"][0]
    assert (first["terms"], first["n_coefs"]) == (["wt", "qsec", "am"], 4)
    numbers = [record["lower_bound"], first["scores"]["sawa"], first["rss"], first["coef"]["wt"]]
    assert numbers == approx([156.5259, 156.5259, 169.2859, -3.9165], abs=5e-5)


def test_options_mean_what_the_keywords_do(run):
    line = "--criterion 3,aic --criterion cp --requires wt hp --requires wt drat --keep am --no-intercept --variance 5"
    record = json.loads(run(f"{SELECT} {line} --weights carb --categorical cyl --drop vs --max-size 6 --json"))
    found = rs.select(
        "mpg ~ . - 1",
        "mtcars.csv",
        criterion=[3, "aic", "cp"],
        requires={"wt": ["hp", "drat"]},
        keep="am",
        variance=5,
        weights="carb",
        categorical=["cyl"],
        drop=["vs"],
        max_size=6,
    )
    assert [model["rss"] for model in record["models"]] == approx([model.rss for model in found.models])
    assert list(record["winners"]) == list(found.winners)


@pytest.mark.parametrize("command", [load(name) for name in HOMES], ids=lambda command: command.name)
def test_help_has_every_keyword_and_examples_that_parse(run, command):
    text = run(f"{command.name} --help")
    parameters = inspect.signature(command.function).parameters.values()
    keywords = [f"--{each.name.replace('_', '-')}" for each in parameters if each.kind is each.KEYWORD_ONLY]
    assert [keyword for keyword in keywords if keyword not in text] == []
    for example in command.examples:
        assert f"regselect {command.name} {example}" in text
        assert build().parse_args([command.name, *shlex.split(example)]).run == command.run


def test_version(run):
    assert run("--version") == f"regselect {rs.__version__}\n"


def test_csv_has_full_precision(run):
    table = pd.read_csv(io.StringIO(run("subsets hald.csv --response y --csv")))
    assert list(table["rss"]) == approx([m.rss for m in rs.best_subsets("y ~ .", "hald.csv").models], rel=1e-14)


def test_predictions_keep_their_rows(run):
    Path("new.csv").write_text("am,wt,qsec\n1,2.62,16.46\n0,,17\n")
    run(f"{SELECT} --predict new.csv --output out.csv")
    assert pd.read_csv("out.csv")["mpg"].tolist() == approx([22.47046, float("nan")], nan_ok=True)
    assert json.loads(run(f"{SELECT} --predict new.csv --json"))["predictions"] == [approx(22.47046), None]


def test_new_data_is_read_with_the_same_options(run):
    rs.datasets.mtcars().rename(columns={"wt": "größe"}).to_csv("latin.csv", index=False, encoding="cp1252")
    assert len(run("select latin.csv --response mpg --encoding cp1252 --predict latin.csv").splitlines()) == 33


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "--help"),
        ("selct", "'select'"),
        ("select mtcars.csv", "--response"),
        ("select missing.csv --response y", "missing.csv"),
        ("select mtcars.csv --response mpgg", "Did you mean 'mpg'"),
        ("select mtcars.csv --formula 'mpg ~ wt +'", "formula"),
        (f"{SELECT} --criterion bic", "schwarz"),
        (f"{SELECT} --top many", "--top"),
        (f"{SELECT} --report nowhere/out.html", "folder that exists"),
        (f"{SELECT} --report out --output out", "same file"),
        (f"{SELECT} --csv --predict mtcars.csv", "--csv"),
        ("select - --response y --predict -", "only once"),
        ("datasets cars", "Did you mean 'mtcars'"),
    ],
)
def test_bad_input_exits_with_status_2(run, line, message):
    assert message in run(line, status=2)


def test_errors_hold_no_escape_codes(run):
    assert "\x1b" not in run(f"{SELECT} --\x1b[2J", status=2)


def test_ctrl_c_outside_a_search(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("regselect.methods.task.build_design", interrupt)
    assert "interrupted" in run(SELECT, status=130)


def test_a_bundled_data_set_pipes_into_select(run):
    command = [sys.executable, "-m", "regselect", "select", "-", "--response", "mpg"]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, input=run("datasets mtcars"), capture_output=True, text=True, env=ascii_only)
    assert (done.returncode, "wt, qsec, am" in done.stdout) == (0, True)


def test_a_closed_pipe_is_no_error():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [sys.executable, "-m", "regselect", "datasets", "hald"], stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_search_on_a_cluster(run):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        assert run(f"{SELECT} --scheduler {cluster.scheduler_address}") == run(SELECT)


def test_the_ranking_may_go_to_a_file_beside_other_output(run):
    assert len(run(f"{SELECT} --csv ranking.csv --predict mtcars.csv").splitlines()) == 33
    assert Path("ranking.csv").read_text() == run(f"{SELECT} --csv")
    assert "also an input" in run(f"{SELECT} --csv mtcars.csv", 2)


def test_options_may_be_spelled_as_in_python(run):
    assert run(f"{SELECT} --max_size 2 --seed 1") == run(f"{SELECT} --max-size 2")


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("--critrion aic", "Did you mean '--criterion'"),
        ("--keep wt hp", "repeat an option"),
        ("--predict hald.csv", "Cannot predict from 'hald.csv'"),
        ("--predict absent.csv", "no such file"),
    ],
)
def test_mistakes_in_options_are_explained(run, more, words):
    assert words in run(f"{SELECT} {more}", 2)


def test_a_long_ranking_says_where_the_rest_is_in_the_callers_terms(run):
    assert "1 more, which --json gives" in run(f"{SELECT} --top 201")
    assert "1 more, which table() gives" in str(rs.select("mpg ~ .", "mtcars.csv", top=201))
