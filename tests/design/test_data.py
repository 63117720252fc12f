import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.design import Specification, build_design
from regselect.limits import MAX_LEVELS

ODD_NAMES = ["second x", "a+b", "% done", "größe", "class", "1", "Intercept", "a`b", ".", "x:z", "it's", "a\\", "f(\n"]


@pytest.mark.parametrize(
    "form",
    [
        lambda x, y: (x.to_numpy(), y.to_numpy()),
        lambda x, y: (x.to_numpy(object), y.to_numpy(object)),
        lambda x, y: (x.to_numpy().tolist(), y.tolist()),
        lambda x, y: (x, y.to_frame()),
        lambda x, y: (x.convert_dtypes(), y.convert_dtypes()),
        lambda x, y: (pl.from_pandas(x), pl.from_pandas(y)),
        lambda x, y: (pa.table(x), pa.array(y)),
        lambda x, y: ("mpg ~ .", x.assign(mpg=y).to_dict("list")),
        lambda x, y: ("mpg ~ .", pl.from_pandas(x.assign(mpg=y))),
    ],
)
def test_every_form_of_input_gives_the_same_fit(cars, full, form):
    fit = full(build_design(*form(cars.drop(columns="mpg"), cars.mpg)), [4, 5, 7])
    assert fit.rss == pytest.approx(169.28593)
    assert fit.coef.iloc[1] == pytest.approx(-3.916504)


def test_arrays_are_cleaned_as_tables_are(cars, full):
    x, y = cars[["wt", "hp", "qsec"]].to_numpy(copy=True), cars.mpg.to_numpy()
    x[:, 1], x[3, 2] = 0.1, np.nan
    design = build_design(x, y, Specification(weights=np.arange(32)))
    assert (design.terms, design.n_obs, len(design.notes)) == (("x0", "x2"), 30, 3)
    assert np.isnan(full(design).predict(x).to_numpy()).nonzero()[0].tolist() == [3]
    assert build_design(x[4:], y[4:]).terms == ("x0", "x2")
    assert build_design(x[:, 0], y).terms == ("x0",)


def test_only_columns_in_use_decide_the_rows(cars):
    cars.loc[:2, "hp"], cars.loc[2:3, "qsec"], cars.loc[9, "drat"] = np.nan, np.nan, np.inf
    design = build_design("mpg ~ wt + hp + qsec", cars)
    assert design.notes == ("Dropped 4 of 32 rows for missing values in 'hp' (3), 'qsec' (2).",)
    assert next(design.rows()).index.tolist() == list(range(4, 32))
    assert build_design("mpg ~ . - hp - drat", cars).n_obs == 30


def test_a_level_gets_no_column_unless_a_used_row_has_it(mixed):
    mixed["a"] = pd.Categorical(mixed.a, ["unused", "r", "q", "p"])
    assert build_design("y ~ a", mixed).column_names == ("a[T.q]", "a[T.p]")
    assert build_design("y ~ a", mixed, Specification(weights=mixed.a != "r")).column_names == ("a[T.p]",)


def test_a_factor_costs_all_its_coefficients(cars, full):
    design = build_design("hp ~ C(carb) + disp", cars)
    assert (full(design, [0]).rank, design.factors) == (6, ("C(carb)",))


def test_an_empty_cell_has_no_column(cars, full):
    design = build_design("mpg ~ C(cyl) * C(gear)", cars)
    assert (full(design).rank, len(design.column_names)) == (8, 7)
    assert full(design).rss == pytest.approx(
        cars.groupby(["cyl", "gear"]).mpg.transform(lambda y: y - y.mean()).pow(2).sum()
    )


def test_nested_factors_cost_their_rank(mixed, full):
    design = build_design("y ~ city + hood", mixed.assign(city=mixed.a, hood=mixed.a + mixed.c))
    assert (full(design, [0]).rank, full(design, [1]).rank, full(design).rank) == (3, 12, 12)
    assert "2 of the 11 columns of hood add nothing to city" in design.notes[0]


def test_without_an_intercept_any_factor_brings_the_constant(mixed, full):
    design = build_design("y ~ a + b + x - 1", mixed)
    assert full(design, [1]).rss == pytest.approx(full(build_design("y ~ b", mixed)).rss)
    assert (full(design, [1]).centred, full(design, [2]).centred, full(design).rank, design.notes) == (
        True,
        False,
        5,
        (),
    )


def test_without_an_intercept_a_constant_column_is_a_candidate(cars, full):
    for design in (
        build_design("mpg ~ . - 1", cars[["mpg", "wt"]].assign(one=1)),
        build_design(np.c_[cars.wt, np.ones(32)], cars.mpg, Specification(intercept=False)),
    ):
        assert 1 - full(design).rss / full(design).tss == pytest.approx(0.7528328)


def test_columns_that_cannot_be_regressors_are_left_out_of_the_dot(cars, full):
    extra = {
        "name": [f"car {i}" for i in range(32)],
        "blank": np.nan,
        "same": [np.nan] + [7] * 31,
        "word": "yes please",
        "day": pd.date_range("2020-01-01", periods=32),
    }
    data = cars[["mpg", "wt"]].assign(**extra)
    design = build_design("mpg ~ .^2", data)
    assert (design.terms, design.n_obs) == (("wt",), 32)
    assert all(repr(name) in " ".join(design.notes) for name in extra)
    assert (
        build_design("mpg ~ . + same", data).terms
        == build_design("mpg ~ .", data, Specification(keep="same")).terms
        == ("wt", "same")
    )
    assert full(build_design("mpg ~ C(day.dt.month) + word", data)).rank == 2
    with pytest.raises(RegselectError, match="'day' holds dates"):
        build_design("mpg ~ day", data)


def test_aliasing_is_named(cars, full):
    data = cars[["mpg", "wt"]].assign(wt2=2 * cars.wt, hp=cars.hp, qsec=cars.qsec, drat=cars.drat)
    design = build_design("mpg ~ .", data.assign(mix=32 - cars.hp + 1.8 * cars.drat))
    assert "wt2 = 2·wt; mix = -hp + 1.8·drat + 32." in design.notes[0]
    assert full(design).rss == pytest.approx(174.1034843)
    assert_allclose(full(design, [0, 2]).coef, [37.22727, -3.87783, -0.03177], atol=1e-5)


def test_weights(cars, full):
    fit = full(build_design("mpg ~ wt + hp - 1", cars, Specification(weights="carb")))
    assert (1 - fit.rss / fit.tss, fit.centred) == (pytest.approx(0.7528447), False)
    design = build_design("mpg ~ .", cars, Specification(weights="carb"))
    assert (len(design.terms), design.notes) == (9, ("Left out 'carb': it holds the weights.",))


def test_a_zero_weight_removes_the_row(cars, full):
    cars = cars.astype(float)
    cars.loc[0, "hp"], cars.loc[1, "wt"] = np.inf, 50
    weights = cars.carb * (cars.index > 1)
    weighted = build_design("mpg ~ bs(wt, df=4) + hp", cars, Specification(weights=weights))
    shorter = build_design("mpg ~ bs(wt, df=4) + hp", cars[2:], Specification(weights="carb"))
    assert (weighted.n_obs, weighted.triangle.log_weights) == (30, shorter.triangle.log_weights)
    assert_allclose(full(weighted).beta, full(shorter).beta)


def test_clusters_come_back_with_the_rows_used(mixed):
    mixed.loc[3, "x"] = np.nan
    for labels in "c", mixed.c.tolist():
        (rows,) = build_design("y ~ x", mixed, Specification(cluster=(labels,))).rows()
        assert rows.clusters[0].tolist() == pd.factorize(mixed.c.drop(3))[0].tolist()
    assert "c" not in build_design("y ~ .", mixed, Specification(cluster=("c",))).terms


@pytest.mark.parametrize("name", ODD_NAMES)
def test_odd_names_pass_through(cars, full, name):
    data = cars[["mpg", "hp"]].assign(**{name: cars.wt})
    design = build_design("mpg ~ .", data, Specification(keep=name))
    assert (design.terms, design.layout.kept) == (("hp", name), (1,))
    assert full(design).coef[name] == pytest.approx(-3.87783)
    assert full(build_design(design.encoder.only([0, 1]).formula, data)).coef[name] == pytest.approx(-3.87783)
    assert_allclose(next(design.encoder.only([1]).batches(data)).x[:, 0], cars.wt)
    reverse = build_design(None, data, Specification(response=name))
    assert build_design(reverse.encoder.only([0]).formula, data).response == name


def test_odd_names_inside_transforms(cars):
    data = pd.DataFrame({"y": cars.mpg, "a.b": cars.wt, "class": cars.hp, "log": cars.qsec, "x^2": cars.drat})
    (rows,) = build_design("y ~ log(a.b) + log(class) + log(log) + log(`x^2`)", data).rows()
    assert_allclose(rows.x, np.log(data.iloc[:, 1:]))


def test_a_column_named_like_a_term_stays_apart_from_it(mixed, full):
    design = build_design("y ~ `x:z` + x:z", mixed.assign(**{"x:z": mixed.x**3}))
    assert design.terms == ("`x:z`", "x:z")
    assert full(design).coef.index.is_unique


def test_names_and_cells_never_run(tmp_path, full):
    code = f"np.save({str(tmp_path / 'ran')!r}, 1)"
    rng = np.random.default_rng(0)
    names = [code, f"a` + {code} + `b", f"') + {code} + Q('", f"{{{code}}}"]
    data = pd.DataFrame(rng.normal(size=(40, 5)), columns=["y", *names]).assign(text=[code, "other"] * 20)
    design = build_design("y ~ .^2", data, Specification(keep=names))
    refit = build_design(design.encoder.only(range(len(design.terms))).formula, data)
    assert (refit.terms, full(refit).rss) == (design.terms, pytest.approx(full(design).rss))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda d: ("mpg ~ .", d.assign(mpg=0.1), {}), "'mpg' is constant"),
        (lambda d: (d.to_numpy(), np.full(32, 0.1), {}), "'y' is constant"),
        (lambda d: (d, list("abcd") * 8, {}), "text"),
        (lambda d: ("mpg ~ .", d.assign(wt=d.wt.mask(d.index == 4, -np.inf)), {}), "'wt' is infinite.*index 4"),
        (lambda d: (np.c_[d.wt, d.hp / d.am], d.mpg, {}), "'x1' is infinite"),
        (lambda d: (d.to_numpy(), d.mpg / d.am, {}), "'y' is infinite"),
        (lambda d: (d.to_numpy() * 1e-170, d.mpg, {}), "too small"),
        (lambda d: (d.to_numpy() * 1j, d.mpg, {}), "complex"),
        (lambda d: ("mpg ~ wt + hp", d.assign(hp=np.nan), {}), "no complete rows.*'hp'"),
        (lambda d: ("mpg ~ wt", d[:0], {}), "no rows"),
        (lambda d: (np.empty((0, 2)), [], {}), "no rows"),
        (lambda d: ("mpg ~ wt", d[:1], {}), "one row"),
        (lambda d: ("mpg ~ wt", d, {"weights": d.am - 1}), "not negative"),
        (lambda d: (d.to_numpy(), d.mpg, {"weights": d.hp / d.am}), "finite"),
        (lambda d: ("mpg ~ wt", d, {"weights": 0 * d.am}), "positive weight"),
        (lambda d: ("mpg ~ wt", d.assign(w=["a", "b"] * 16), {"weights": "w"}), "must be numbers"),
        (lambda d: ("mpg ~ wt", d, {"weights": [1, 2]}), "32 rows but weights has 2"),
        (lambda d: ("mpg ~ wt", d, {"weights": 2}), "one column"),
        (lambda d: (d.to_numpy(), np.ones(33), {}), "32 rows but y has 33"),
        (lambda d: (d.to_numpy(), d.to_numpy(), {}), "one column"),
        (lambda d: (d[["wt"]], d.mpg[::-1], {}), "another order"),
        (lambda d: (np.ones((32, 2, 2)), d.mpg, {}), "3 dimensions"),
        (lambda d: ("mpg ~ .", d, {"keep": ["wtt"]}), "Did you mean 'wt'"),
        (lambda d: ("mpg ~ wt", d, {"requires": {"wt": "hp"}}), "Unknown term 'hp'"),
        (lambda d: ("mpg ~ .", d, {"requires": ["wt"]}), "must map"),
        (lambda d: (d, "mpg ~ .", {}), "formula first"),
        (lambda d: (d.to_numpy(), d.mpg, {"absorb": d.cyl.to_numpy()}), "names of columns"),
        (lambda d: ("mpg ~ wt", d, {"cluster": ("am", "vs", "cyl")}), "one or two"),
        (lambda d: ("mpg ~ wt | cyl", d.assign(wt=d.wt * 1e-170), {}), "'wt' are too large or too small"),
        (lambda d: ("mpg ~ .", None, {}), "data is missing"),
        (lambda d: ("mpg ~ .", d, {"response": "mpg"}), "either"),
    ],
)
def test_bad_input(cars, arguments, message):
    first, second, options = arguments(cars)
    with pytest.raises(RegselectError, match=message):
        build_design(first, second, Specification(**options))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ (.)**5", "20,000 terms"),
        ("y ~ " + "*".join(f"v{i}" for i in range(40)), "20,000 terms"),
        ("y ~ many", "'many' has 5,001 levels"),
        ("y ~ a:b", "20,000 columns"),
        ("y ~ a + b", "min\\(rows, columns\\)"),
        ("y ~ poly(v0, 30):poly(v1, 30):poly(v2, 30)", "20,000 columns"),
    ],
)
def test_limits(formula, message):
    rng, n = np.random.default_rng(0), 30_000
    data = pd.DataFrame(rng.random((n, 40))).add_prefix("v")
    factors = {
        "many": np.arange(n) % (MAX_LEVELS + 1),
        "a": rng.integers(4000, size=n),
        "b": rng.integers(4000, size=n),
    }
    data = data.assign(y=rng.random(n), **{name: pd.Categorical(codes) for name, codes in factors.items()})
    with pytest.raises(RegselectError, match=message):
        build_design(formula, data)
