import json
import subprocess
import sys

import pytest
from pytest import approx

from regselect.cli import main


def printed(capsys, *arguments):
    assert main([*map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_compare(capsys, data_path):
    arguments = "compare", data_path("mtcars"), "mpg ~ wt", "mpg ~ wt + hp"
    assert "Model 1 within model 2: F(1, 29) = 12.381" in printed(capsys, *arguments)
    assert printed(capsys, *arguments, "--csv").startswith("model,formula,n_coefs,rss")
    record = json.loads(printed(capsys, *arguments, "--criterion", "aic", "--json"))
    assert (record["criterion"], record["best"]["terms"]) == ("aic", ["wt", "hp"])
    assert record["models"][0]["scores"]["aic"] == approx(166.0294, abs=5e-5)
    assert {test["decision"] for test in record["tests"]} == {"larger"}


def test_rules(capsys):
    record = json.loads(printed(capsys, "rules", "--n", 30, "--p", 4, "--q", 3, "--json"))
    sawa = record["rules"]["sawa"]
    assert [sawa["f"], sawa["level"], sawa["keeps_smaller"]] == approx([3.32794, 0.0373, 0.8029], abs=5e-5)
    assert [record["rules"][name]["leans"] for name in ("sawa", "theil", "unbiased")] == [
        "smaller",
        "larger",
        "neither",
    ]
    assert record["rules"]["ebic"]["f"] is None


def test_rules_says_why_a_rule_has_no_point(capsys):
    text = " ".join(printed(capsys, "rules", "--n", 6, "--p", 3, "--variance", 2).split())
    assert "sawa, cp: There is no single critical point" in text and "AICc needs n of at least 7" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rules --n 5 --p 4", "needs n of at least 6"),
        ("rules --n 30", "--p"),
        ("rules --n 30 --p 4 --criterion ebic", "no single critical point"),
        ("rules --n 30 --p 4 --variance mle", "Did you mean 'ml'"),
        ("compare CARS mpg~wt", "list of 2"),
        ("compare CARS mpg~wt log(hp)~wt", "different scales"),
    ],
)
def test_bad_input(arguments, message, capsys, data_path):
    assert main([str(data_path("mtcars")) if word == "CARS" else word for word in arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_theory_and_the_rules_do_not_import_numba():
    script = (
        "import sys, regselect as rs; from regselect.cli import main; rs.theory;"
        "main(['rules', '--n', '30', '--p', '4']); print(*sys.modules)"
    )
    words = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "minimax_regret" in words
    assert "numba" not in words
