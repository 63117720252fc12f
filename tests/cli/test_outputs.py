import io
import os
import subprocess
import sys
from pathlib import Path

import pytest

import regselect as rs
from regselect.cli import main

SELECT = "select mtcars.csv --response mpg"
needs_devices = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's devices")


def in_a_shell(line):
    return subprocess.run(["sh", "-c", f'"$0" -m regselect {line}', sys.executable], capture_output=True, text=True)


@pytest.mark.parametrize("option", ["--output", "--report", "--csv"])
@pytest.mark.parametrize("target", ["mtcars.csv", "~/mtcars.csv", "link.csv", "hald.csv"])
def test_an_output_never_replaces_an_input(run, option, target):
    os.link("mtcars.csv", "link.csv")
    before = Path(target).expanduser().read_bytes()
    assert "also an input" in run(f"select '~/mtcars.csv' --response mpg --predict ~/hald.csv {option} {target}", 2)
    assert Path(target).expanduser().read_bytes() == before


def test_an_output_never_goes_into_a_folder_of_data(run):
    Path("parts").mkdir()
    Path("mtcars.csv").rename("parts/1.csv")
    assert "input" in run("select ~/parts --response mpg --csv parts/2.csv", status=2)


def test_redirected_streams_are_inputs_and_outputs_too(run, monkeypatch):
    with open("mtcars.csv") as stdin, open("mtcars.csv", "a") as stdout, monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", stdin)
        assert "also an input" in run("select - --response mpg --csv mtcars.csv", 2)
        patch.setattr(sys, "stdout", stdout)
        assert "also an input" in run(SELECT, 2)
    assert Path("mtcars.csv").read_text() == rs.datasets.csv_text("mtcars")


@pytest.mark.parametrize(
    "failure", ["--predict hald.csv", "--output no/out.txt", pytest.param("--output /dev/full", marks=needs_devices)]
)
def test_a_failed_run_leaves_all_its_outputs_alone(run, monkeypatch, failure):
    monkeypatch.setattr("regselect.display.report.page", lambda result: "new")
    for name in "out.csv", "out.html":
        Path(name).write_text("old")
    before = sorted(os.listdir())
    run(f"{SELECT} --csv out.csv --report out.html {failure}", status=2)
    assert (Path("out.csv").read_text(), Path("out.html").read_text(), sorted(os.listdir())) == ("old", "old", before)


@needs_devices
def test_standard_output_on_a_full_disk(run):
    done = in_a_shell("rules --n 30 --p 4 --csv out.csv > /dev/full")
    assert done.stderr == "regselect: error: Cannot write to standard output: No space left on device.\n"
    assert (done.returncode, Path("out.csv").exists()) == (2, False)


@needs_devices
def test_a_log_is_appended_to(run):
    Path("log").write_text("earlier\n")
    assert in_a_shell("rules --n 30 --p 4 --csv /dev/stdout >> log").returncode == 0
    assert Path("log").read_text() == "earlier\n" + run("rules --n 30 --p 4 --csv") + run("rules --n 30 --p 4")


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ("--csv out.xlsx", "out.csv"),
        ("--report out.docx", "out.html"),
        ("--output out.pdf", "out.txt"),
        ("--json --output out.csv", "out.json"),
        ("--predict mtcars.csv --output out.parquet", "out.csv"),
    ],
)
def test_a_file_is_in_the_format_that_its_name_says(run, options, name):
    assert f"Name it {name!r}" in run(f"{SELECT} {options}", 2)
    assert "Add --json" in run(f"{SELECT} --output out.json", 2)


@pytest.mark.parametrize("encoding", ["ascii", "cp1251", "cp1252", "gbk"])
def test_csv_and_files_are_utf8_whatever_the_terminal(run, monkeypatch, encoding):
    rs.datasets.mtcars().rename(columns={"wt": "体重é"}).to_csv("cars.csv", index=False)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding))
    for output in ["--csv"], ["--output", "out.txt"]:
        assert main(["select", "cars.csv", "--response", "mpg", *output]) == 0
    assert "体重é" in sys.stdout.buffer.getvalue().decode()
    assert "体重é" in Path("out.txt").read_text(encoding="utf-8")
