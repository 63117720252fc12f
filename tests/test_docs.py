"""Every example runs: in the README, in the manual and in the docstrings.

A page's ```python blocks, and the `regselect ...` lines of its ```sh blocks, run in order in a folder that holds the
bundled data sets. A ```text block right after one must be what it prints, with `...` for what is left out.
"""

import doctest
import inspect
import io
import re
import shlex
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest
from matplotlib import pyplot

import regselect
from regselect import datasets
from regselect.cli import main

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").glob("*.md"))
EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.MULTILINE | re.DOTALL)
WITH_DOCTESTS = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>>" in path.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in datasets.NAMES:
        (tmp_path / f"{name}.csv").write_text(datasets.csv_text(name), encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def run_command(line):
    """What a shell would print for `regselect ...`, with any pipes and a last `> FILE`."""
    line, _, target = line.partition(" > ")
    text = ""
    for stage in line.split(" | "):
        stdin = io.TextIOWrapper(io.BytesIO(text.encode()))
        with patch.object(sys, "stdin", stdin), redirect_stdout(io.StringIO()) as stdout:
            assert main(shlex.split(stage, comments=True)[1:]) == 0, stage
        text = stdout.getvalue()
    if not target:
        return text
    Path(shlex.split(target)[0]).write_text(text, encoding="utf-8")
    return ""


def run_block(language, code, namespace):
    if language == "sh":
        lines = code.replace("\\\n", "").splitlines()
        return "".join(run_command(line) for line in lines if line.startswith("regselect "))
    with redirect_stdout(io.StringIO()) as stdout:
        exec(code, namespace)
    return stdout.getvalue()


def check_examples(text):
    namespace = {"__name__": "__main__"}
    for language, code, shown in EXAMPLE.findall(text):
        if language == "sh" and not re.search("^regselect ", code, re.MULTILINE):
            continue  # it installs, or runs another program
        printed = run_block(language, code, namespace)
        if shown:
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert printed, f"{code}prints nothing"
            assert doctest.OutputChecker().check_output(shown, printed, flags), f"{code}prints\n{printed}"


@pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: page.name)
def test_examples_run_and_print_what_is_shown(page):
    check_examples(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize(("code", "shown"), [("1 + 1", "2"), ("1 + 1", "..."), ("print(3)", "2")])
def test_an_example_that_does_not_print_what_is_shown_fails(code, shown):
    with pytest.raises(AssertionError, match="prints"):
        check_examples(f"```python\n{code}\n```\n\n```text\n{shown}\n```\n")


def test_the_readme_shows_what_its_first_command_prints(monkeypatch):
    monkeypatch.chdir(ROOT)
    text = README.read_text(encoding="utf-8")
    printed = run_command(re.search(r"&& \.venv/bin/(regselect .*)", text)[1])
    assert f"```text\n{printed}```" in text


def test_the_readme_lists_every_page():
    text = README.read_text(encoding="utf-8")
    assert set(re.findall(r"\(docs/([\w-]+\.md)", text)) == {page.name for page in MANUAL}


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(import_module(module), verbose=False)
    assert attempted > 0
    assert failed == 0


@pytest.mark.parametrize("name", regselect.__all__)
def test_the_reference_has_each_public_name_and_what_it_returns(name):
    assert re.search(rf"^::: regselect\.{name}$", (ROOT / "docs/api.md").read_text(encoding="utf-8"), re.MULTILINE)
    public = getattr(regselect, name)
    members = [each for key, each in inspect.getmembers(public) if key[0] != "_"] if inspect.isclass(public) else []
    for function in filter(inspect.isfunction, [public, *members]):
        text = inspect.getdoc(function) or ""
        if function is public or "Parameters\n" in text:
            assert "Returns\n" in text or "Yields\n" in text, function.__qualname__
