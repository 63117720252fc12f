import html
import re
from base64 import b64decode
from xml.etree import ElementTree

import pytest

import regselect as rs

NAME = "<script>$x_{$</script>"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    rs.datasets.mtcars().rename(columns={"wt": NAME}).to_csv(folder / "cars.csv", index=False)
    found = rs.select("mpg ~ .", folder / "cars.csv", keep=[NAME], weights="carb", variance=30, top=5)
    return found, folder, found.report(folder / "cars.html").read_text(encoding="utf-8")


def test_the_page_is_self_contained_and_escaped(run):
    *_, page = run
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert "<script" not in page
    assert html.escape(NAME) in page
    images = [ElementTree.fromstring(b64decode(image)) for image in re.findall(r'base64,([^"]*)"', page)]
    assert len(images) == 6
    assert NAME in "".join(images[0].itertext())


def test_the_page_has_every_part(run):
    *_, page = run
    parts = {"How the data was read", "Ranking", "Where criteria disagree", "Plots", "To repeat this run"}
    assert parts <= set(re.findall("<h2>(.*?)</h2>", page))


def test_the_code_on_the_page_repeats_the_run(run):
    found, _, page = run
    code = html.unescape(re.search(r"<pre>import regselect as rs\s*(.*)</pre>", page, re.DOTALL)[1])
    assert eval(code).models == found.models


def test_a_report_never_replaces_its_data(run):
    found, folder, _ = run
    with pytest.raises(rs.RegselectError, match="also an input"):
        found.report(folder / "cars.csv")


def test_plots_that_are_undefined_are_left_out(tmp_path):
    found = rs.select("mpg ~ .", rs.datasets.mtcars()[:8], max_size=0)
    assert "Cp is undefined" in found.report(tmp_path / "wide.html").read_text(encoding="utf-8")


def test_criteria_choose_beyond_the_top_models():
    cars = rs.datasets.mtcars()
    _, grid, _ = rs.select("mpg ~ .", cars, top=1).sections()[1]["Where criteria disagree"]
    shown = {name: k for k, names in grid.frame[["k", "chosen by"]].to_numpy() for name in names.split(", ")}
    assert shown == {name: model.n_coefs for name, model in rs.select("mpg ~ .", cars, criterion="all").winners.items()}


def test_a_report_is_html_and_is_named_so(run):
    found, folder, _ = run
    with pytest.raises(rs.RegselectError, match=r"Name it 't\.html'"):
        found.report(folder / "t.docx")


def test_dollar_signs_in_the_response_are_not_mathematics(tmp_path):
    name = "Cost ($) as % of revenue ($)"
    cars = rs.datasets.mtcars().rename(columns={"mpg": name})
    page = rs.select(data=cars, response=name).report(tmp_path / "cars.html").read_text(encoding="utf-8")
    assert any(name in b64decode(image).decode() for image in re.findall(r'base64,([^"]*)"', page))


def test_a_table_too_wide_for_paper_is_split():
    formulas = [f"mpg ~ {term}" for term in ("wt", "hp", "qsec", "am", "cyl", "disp", "drat", "vs", "gear")]
    fragment = rs.compare(formulas, rs.datasets.mtcars())._repr_html_()
    headings = [re.findall(r">(model \d)</th>", head) for head in re.findall("<thead>.*?</thead>", fragment)]
    assert [name for head in headings for name in head] == [f"model {number}" for number in range(1, 10)]
    assert max(map(len, headings)) <= 7
