"""Offsets, trials, clusters and the other columns that go with the rows; and what the notes say of columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import regselect as rs
from regselect import RegselectError
from regselect.data import ReadOptions
from regselect.design import PortableDesign, Specification, build_design, build_rivals


def test_every_way_to_give_an_offset_explains_y_less_the_offset(mixed, full):
    data = mixed[["y", "x", "z"]]
    expected = full(build_design("I(y - z) ~ x", data)).beta
    for design in (
        build_design("y ~ x + offset(z)", data),
        build_design("y ~ .", data, Specification(offset="z")),
        build_design("y ~ x + offset(z / 4)", data, Specification(offset=0.75 * data.z)),
        build_design(data[["x"]].to_numpy(), data.y, Specification(offset=data.z)),
    ):
        assert_allclose(full(design).beta, expected)
        assert_allclose(np.c_[design.all_rows().y, design.all_rows().offset], data[["y", "z"]])


def test_trials_and_cbind_agree_and_rows_with_no_trials_go():
    data = pd.DataFrame({"dead": [0, 2, 0, 5, 1], "n": [4, 5, 0, 5, 3], "dose": [1, 2, 3, 4, 5]})
    by_column = build_design("dead ~ .", data, Specification(trials="n"))
    for design in (
        by_column,
        build_design(by_column.encoder.formula, data),
        build_design("cbind(dead, n - dead) ~ dose", data),
        build_design(data[["dose"]], data.dead, Specification(trials=data.n)),
    ):
        rows = design.all_rows()
        assert (rows.y.tolist(), rows.trials.tolist(), rows.positions.tolist()) == (
            [0, 2, 5, 1],
            [4, 5, 5, 3],
            [0, 1, 3, 4],
        )
        assert (design.terms, design.has_trials) == (("dose",), True)
        assert design.notes[-1] == "Dropped 1 of 5 rows for having no trials."
    with pytest.raises(RegselectError, match="not between 0 and the trials in the row with index 1"):
        build_design("dead ~ dose", data, Specification(trials=np.ones(5)))


def test_a_response_with_two_levels_is_zero_or_one_even_if_a_chunk_has_one_level(mixed, tmp_path):
    data = mixed.sort_values("b", ascending=False, ignore_index=True)
    data[:20].to_csv(tmp_path / "0.csv", index=False)
    data[20:].to_csv(tmp_path / "1.csv", index=False)
    for design in build_design("b ~ x", data), build_design("b ~ x", tmp_path), build_design(data[["x"]], data.b):
        assert (design.response_levels, design.response_kind) == (("s", "t"), "binary")
        assert design.all_rows().y.tolist() == (data.b == "t").tolist()
    with pytest.raises(RegselectError, match="3 levels"):
        build_design("a ~ x", data)


def test_a_labelled_response_gives_its_codes(mixed, tmp_path):
    data = mixed.assign(foreign=(mixed.b == "s") * 4 + 1)
    data.to_stata(tmp_path / "cars.dta", value_labels={"foreign": {1: "Home", 5: "Abroad"}})
    design = build_design("foreign ~ x", tmp_path / "cars.dta")
    assert (design.all_rows().y.tolist(), design.response_levels) == (data.foreign.tolist(), None)


@pytest.mark.parametrize(("name", "kind"), [("am", "binary"), ("carb", "count"), ("hp", "number"), ("mpg", "number")])
def test_the_kind_of_response(cars, name, kind):
    assert (
        build_design(f"{name} ~ wt", cars).response_kind
        == build_design(cars[["wt"]].to_numpy(), cars[name]).response_kind
        == kind
    )


def test_codes_and_positions_run_on_across_chunks(mixed, tmp_path):
    data = mixed.assign(x=mixed.x.mask(mixed.index % 9 == 0), firm=np.arange(120) // 7 % 11)
    data[:50].to_csv(tmp_path / "0.csv", index=False)
    data[50:].to_csv(tmp_path / "1.csv", index=False)
    rows, used = build_design("y ~ x", tmp_path, Specification(cluster=("firm", "c"))).all_rows(), data.dropna()
    assert rows.positions.tolist() == used.index.tolist()
    assert [codes.tolist() for codes in rows.clusters] == [
        pd.factorize(used[name])[0].tolist() for name in ("firm", "c")
    ]


def test_times_keep_their_gaps_and_each_unit_has_a_time_once():
    data = pd.DataFrame(
        {"who": list("babba"), "year": [2004, 2001, 2000, 2001, 2000], "x": [1, 3, 2, 7, 4], "y": range(5)}
    )
    spec = Specification(unit="who", time="year")
    design = build_design("y ~ .", data, spec)
    rows = design.all_rows()
    assert (design.terms, rows.units.tolist(), rows.times.tolist()) == (("x",), [0, 1, 0, 0, 1], [4, 1, 0, 1, 0])
    with pytest.raises(RegselectError, match=r"'who'.*'year'"):
        build_design("y ~ x", data.assign(who="a"), spec)


def test_rivals_with_other_offsets_or_responses_share_their_rows(mixed, full):
    data = mixed.assign(z=mixed.z.mask(mixed.index < 5))
    formulas = ["y ~ x", "y ~ x + offset(z)", "log(y) ~ a"]
    rivals = build_rivals(formulas, data)
    assert rivals.triangle is None
    for formula, design in zip(formulas, rivals.designs, strict=True):
        assert full(design).rss == pytest.approx(full(build_design(formula, data.dropna())).rss)


@pytest.mark.parametrize(
    ("formula", "spelling", "term"),
    [
        ("y ~ a * x", "X:a", "a:x"),
        ("y ~ x + I(x^2)", "I(x ** 2)", "I(x^2)"),
        ("y ~ x + factor(k)", "C(k)", "factor(k)"),
        ("y ~ x + C(k, Treatment(1))", "k", "C(k, Treatment(1))"),
        ("y ~ x * a", "x:C(a)", "x:a"),
        ("y ~ .", "`odd name`", "odd name"),
        ("y ~ .", "Odd Name", "odd name"),
        ("y ~ .", "ONE", "one"),
    ],
)
def test_a_kept_term_is_found_however_it_is_spelt(mixed, formula, spelling, term):
    data = mixed.assign(k=np.arange(120) % 3, one=1, **{"odd name": mixed.x**2})
    design = build_design(formula, data, Specification(keep=spelling))
    assert design.terms[design.layout.kept[-1]] == term


def test_a_number_is_not_taken_for_the_factor_made_of_it(cars):
    with pytest.raises(RegselectError, match="Unknown term"):
        build_design("mpg ~ cyl", cars, Specification(keep="C(cyl)"))


@pytest.mark.parametrize(
    ("name", "values", "cautioned"),
    [
        ("Employee ID", 1001 + np.arange(120), True),
        ("staff", np.random.default_rng(0).permutation(120) + 1001, True),
        ("firm_id", np.arange(120) // 6, True),
        ("CustomerID", np.arange(120) ** 2, True),
        ("Order No.", np.arange(120) ** 2, True),
        ("year", 1900 + np.arange(120), False),
        ("trend", np.arange(120), False),
        ("price", np.arange(120) ** 2, False),
        ("paid", np.arange(120) ** 2, False),
        ("number", np.arange(120) % 9, False),
        ("id_score", np.arange(120) / 7, False),
    ],
)
def test_numbers_that_look_like_identifiers_get_a_caution_under_the_dot(mixed, name, values, cautioned):
    data = mixed.assign(**{name: values})
    design = build_design("y ~ .", data)
    assert name in design.terms
    assert any(f"drop={name!r}" in note for note in design.notes) == cautioned
    assert build_design(f"y ~ `{name}`", data).notes == ()


def test_a_text_identifier_that_is_mostly_digits_is_left_out(mixed, tmp_path):
    data = mixed.assign(ticket=[f"{4100 + row}{'S' * (row % 40 == 9)}" for row in range(120)])
    data.to_parquet(path := tmp_path / "data.parquet", index=False)
    for source in data, path:
        design = build_design("y ~ .", source)
        assert "ticket" not in design.terms
        assert any("'ticket'" in note and "identifier" in note for note in design.notes)


def test_a_response_made_constant_by_missing_values_names_the_column_that_took_the_rows(mixed):
    data = mixed.assign(inlf=mixed.b == "s", wage=mixed.z.where(mixed.b == "s"), x=mixed.x.mask(mixed.index == 0))
    with pytest.raises(RegselectError, match=r"Leave out 'wage' with drop=\['wage'\]"):
        build_design("inlf ~ .", data)
    assert build_design("inlf ~ .", data, Specification(read=ReadOptions(drop=["wage"]))).n_obs == 119


@pytest.fixture
def scores():
    rng = np.random.default_rng(0)
    read, math = rng.normal(50, 10, (2, 200))
    columns = {"read": read, "math": math, "avg": (read + math) / 2, "y": read + 2 * math + rng.normal(size=200)}
    return (
        pd.DataFrame(columns)
        .astype("float32")
        .assign(g=np.arange(200) % 4, year=np.float32(2000 + np.arange(200) % 21))
    )


def test_a_mean_stored_in_single_precision_is_aliased_in_the_triangle_and_the_rows(scores, tmp_path, full):
    scores.to_stata(tmp_path / "scores.dta")
    scores.to_parquet(tmp_path / "scores.parquet")
    three = "y ~ read + math + avg"
    for design in (
        *(build_design(three, source) for source in (scores, tmp_path / "scores.dta", tmp_path / "scores.parquet")),
        build_design(scores[["read", "math", "avg"]].to_numpy(), scores.y),
        build_design(f"{three} | g", scores),
        build_design("y ~ scale(read) + math + I(avg / 10)", scores),
    ):
        assert len(full(design).beta) == 2 + design.layout.intercept
        assert np.linalg.matrix_rank(design.all_rows().x - design.all_rows().x.mean(axis=0), rtol=1e-12) == 2
    absorbed = build_design(f"{three} | g", scores).absorbed
    reweighted = absorbed.partial_out(absorbed.raw_rows().x, np.arange(200.0))
    assert np.linalg.matrix_rank(reweighted, rtol=1e-12) == 2
    sent = pickle.loads(pickle.dumps(PortableDesign(build_design(f"{three} | g", scores))))
    assert len(full(sent.take(np.arange(150))).beta) == 2
    assert "avg = 0.5·read + 0.5·math." in build_design(three, scores).notes[0]
    assert full(build_design("y ~ (read + math + avg) * C(g)", scores)).rank == 12


def test_powers_of_a_column_in_single_precision_are_no_aliases(scores, full):
    data = scores.assign(year=scores.year + np.float32(0.3))
    for right in "year + I(year^2) + I(year^3)", "poly(year, 3, raw=TRUE)":
        assert full(build_design(f"y ~ {right}", data)).rank == 4


def test_ambiguous_dates_under_the_dot_are_refused_only_if_an_expression_uses_them(mixed, tmp_path):
    days = [f"01/{row % 12 + 1:02}/{2010 + row // 12}" for row in range(120)]
    mixed.assign(day=days).to_csv(path := tmp_path / "monthly.csv", index=False)
    assert "day" not in build_design("y ~ .", path).terms
    for formula in "y ~ . + I(day.dt.month)", "y ~ . + offset(day.dt.month)", "y ~ . | C(day.dt.month)":
        with pytest.raises(RegselectError, match="dayfirst"):
            build_design(formula, path)


def test_new_rows_whose_years_run_backwards_are_refused_as_fitting_rows_are():
    data = pd.DataFrame({"year": np.arange(1970, 2010), "y": np.sin(np.arange(40.0) ** 2)})
    with pytest.raises(rs.RegselectError, match="'year' runs backwards"):
        rs.fit("y ~ lag(y)", data[:30]).predict(data[30:][::-1].reset_index(drop=True))
