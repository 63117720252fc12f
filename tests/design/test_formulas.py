import formulaic
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from regselect import RegselectError
from regselect.data import ReadOptions
from regselect.design import Specification, build_design, build_rivals
from regselect.linear.least_squares import LeastSquares


def rank_and_rss(x, y):
    x, y = np.asarray(x, float), np.asarray(y, float).ravel()
    beta, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-9)
    return rank, pytest.approx(np.square(y - x @ beta).sum())


def needs(design):
    return {design.terms[t]: [design.terms[o] for o in others] for t, others in design.layout.requires.items()}


@pytest.mark.parametrize(
    ("right", "terms", "intercept"),
    [
        (".", "a b c x z", True),
        (". - a - c", "b x z", True),
        (".-x", "a b c z", True),
        ("z + a*x", "z a x a:x", True),
        ("x:a + a:x", "x:a", True),
        ("(a + b + x)^2 - a:b", "a b x a:x b:x", True),
        ("(a + b)**99999999", "a b a:b", True),
        ("a/x", "a a:x", True),
        ("x %in% a", "a:x", True),
        ("(a + b):(x + z)", "a:x a:z b:x b:z", True),
        ("x - 1", "x", False),
        ("-1 + x", "x", False),
        ("0 + x", "x", False),
        ("x + 0", "x", False),
        ("x - 1 + 1", "x", True),
        ("1", "", True),
        ("X + I(x^2) + {z**2} + log(Z)", "x I(x^2) {z**2} log(Z)", True),
    ],
)
def test_operators(mixed, right, terms, intercept):
    design = build_design(f"y ~ {right}", mixed)
    assert (design.terms, design.layout.intercept) == (tuple(terms.split()), intercept)


@pytest.mark.parametrize("seed", range(40))
def test_each_permitted_model_spans_what_its_formula_refits_to(mixed, full, seed):
    rng = np.random.default_rng(seed)
    data = mixed.head(45) if seed % 3 == 0 else mixed  # few rows leave cells empty
    variables = ["a", "b", "c", "x", "poly(z, 2)"]
    terms = [":".join(rng.choice(variables, rng.choice([1, 1, 2, 2, 3]), replace=False)) for _ in range(7)]
    design = build_design(f"y ~ {' + '.join(terms)}" + " - 1" * (seed % 2), data)
    for _ in range(3):
        picked = np.flatnonzero(rng.random(len(design.terms)) < 0.5).tolist() or [0]
        picked = sorted({*picked, *(other for term in picked for other in design.layout.requires.get(term, ()))})
        text = design.encoder.only(picked).formula
        fit, refit = full(design, picked), full(build_design(text, data))
        y, x = formulaic.model_matrix(text, data, ensure_full_rank=False)
        assert (fit.rank, fit.rss) == rank_and_rss(x, y)
        assert (refit.rank, refit.rss) == rank_and_rss(x, y)
        assert np.square(data.y - fit.predict(data)).sum() == pytest.approx(fit.rss)


@pytest.mark.parametrize("right", ["a*b*c", "a:b", "a + a:b", "a*x", "a:x + z", "a:b:x", "a*x - 1", "b + x + a:b:x"])
def test_ordinary_designs_have_full_rank(mixed, full, right):
    data = pd.concat([mixed, mixed.assign(a=mixed.a[::-1].to_numpy(), x=mixed.z)])
    design = build_design(f"y ~ {right}", data)
    assert full(design).rank == len(design.column_names) + design.layout.intercept
    assert design.notes == ()


def test_coefficients_are_named_and_valued_as_in_formulaic(mixed, full):
    y, x = formulaic.model_matrix("y ~ a*x + b + a:b", mixed)
    expected = pd.Series(np.linalg.lstsq(x, y)[0].ravel(), index=x.columns)
    coef = full(build_design("y ~ a*x + b + a:b", mixed)).coef
    assert_allclose(coef[expected.index], expected)


def test_interactions_need_their_parents_and_powers_their_base(mixed):
    formula = "y ~ a*b*x - a:b + I(x^2) + np.power(x, 3) + I(z^2) + log(z) + I(log(z)**2) + sqrt(x) + b:I(x*x)"
    assert needs(build_design(formula, mixed)) == {
        "a:x": ["a", "x"],
        "b:x": ["b", "x"],
        "a:b:x": ["a", "b", "x", "a:x", "b:x"],
        "I(x^2)": ["x"],
        "np.power(x, 3)": ["x"],
        "I(log(z)**2)": ["log(z)"],
        "b:I(x*x)": ["b", "x"],
    }


def test_keep_and_requires_bring_all_they_need_however_they_are_spelt(mixed):
    design = build_design(
        "y ~ a*x + z + I(z^2) + b + c", mixed, Specification(keep="X:a", requires={"b": "I(z ** 2)", "a": ["c"]})
    )
    assert [design.terms[term] for term in design.layout.kept] == ["a", "x", "a:x", "c"]
    assert needs(design)["b"] == ["I(z^2)"]


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^2 + 1)", lambda d: d.x**2 + 1),
        ("I(-x^2)", lambda d: -(d.x**2)),
        ("sqrt(x)", lambda d: d.x**0.5),
        ("log(x, 10)", lambda d: np.log10(d.x)),
        ("np.exp(abs(x - 3))", lambda d: np.exp(abs(d.x - 3))),
        ("I((x > 3) & (a == 'p'))", lambda d: (d.x > 3) & (d.a == "p")),
        ("ifelse(x > 3, x, z)", lambda d: d.x.where(d.x > 3, d.z)),
        ("scale(x)", lambda d: (d.x - d.x.mean()) / d.x.std()),
        ("I((x - mean(x)) / sd(x))", lambda d: (d.x - d.x.mean()) / d.x.std()),
        ("lag(x, 2)", lambda d: d.x.shift(2).dropna()),
        ("poly(x, 2, raw=TRUE)", lambda d: np.c_[d.x, d.x**2]),
        ("as.factor(b)", lambda d: d.b == "t"),
        ("relevel(factor(b), ref='t')", lambda d: d.b == "s"),
        ("C(b, Treatment('t'))", lambda d: d.b == "s"),
        ("C(b, contr.treatment(base='t'))", lambda d: d.b == "s"),
    ],
)
def test_transforms(mixed, term, expected):
    (rows,) = build_design(f"y ~ {term}", mixed).rows()
    assert_allclose(rows.x.squeeze(), np.asarray(expected(mixed), float))


@pytest.mark.parametrize(
    "term",
    [
        "center(x)",
        "scale(x)",
        "poly(x, 3)",
        "bs(x, df=5)",
        "cr(x, df=4, constraints='center')",
        "I(x > 3)",
        "np.where(x > 3, 1, 0)",
    ],
)
def test_a_missing_value_costs_a_transform_just_its_row(mixed, full, term):
    holed = mixed.assign(x=mixed.x.mask(mixed.index == 5))
    design = build_design(f"y ~ {term}", holed)
    assert design.n_obs == 119
    assert_allclose(full(design).beta, full(build_design(f"y ~ {term}", mixed.drop(5))).beta, atol=1e-10)


def test_integers_do_not_overflow(full):
    big = np.random.default_rng(0).integers(2**39, 2**40, size=(20, 3))
    (rows,) = build_design("y ~ a:b + I(a^2)", pd.DataFrame(big, columns=list("aby"))).rows()
    assert_allclose(rows.x, big[:, :1].astype(float) * big[:, [1, 0]])


def test_a_long_sum_needs_no_deep_recursion():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1500))).add_prefix("v")
    assert len(build_design("v0 ~ " + " + ".join(data.columns[1:]), data).terms) == 1499


def test_a_declared_factor_is_still_one_in_the_printed_formula(cars, full):
    design = build_design("mpg ~ cyl * wt", cars, Specification(read=ReadOptions(categorical=["cyl"])))
    assert design.encoder.formula == "mpg ~ C(cyl) + wt + C(cyl):wt"
    assert_allclose(full(design).predict(cars).sum(), cars.mpg.sum())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "empty"),
        ("x + z", "names no response"),
        ("~ x", "names no response"),
        ("y + z ~ x", "one response"),
        ("poly(y, 2) ~ x", "several columns"),
        ("y ~ y + x", "both sides"),
        ("a ~ x", "'a' is text"),
        ("y ~ x +", "Cannot read"),
        ("y ~ x z", "back-ticks"),
        ("y ~ (x", "Cannot read"),
        ("y ~ I(x +)", r"Cannot read the formula at '\)'"),
        ("y ~ (x | a)", "no meaning"),
        ("y ~ x ~ z", "formula|operator"),
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ (x + z)^0.5", "whole number"),
        ("y ~ 2*x", "2 is not a term"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ log(xx)", "Did you mean 'x'"),
        ("y ~ sqr(x)", "Did you mean 'sqrt'"),
        ("y ~ log(a)", "'a' is a factor"),
        ("y ~ I(3)", "no column"),
        ("y ~ mean(x)", "each row"),
        ("y ~ poly(x, 0)", "whole number"),
        ("y ~ x * offset(z)", "term of its own"),
        pytest.param("y ~ " + ":".join("x" * 2000), "too deeply", id="deep"),
        ("y ~ log(x - x)", "infinite"),
        ("y ~ log(-x)", "no complete rows"),
        ("y ~ C(a, Sum)", "treatment"),
        ("y ~ C(a, Treatment('pp'))", "Did you mean 'p'"),
        ("y ~ poly(x, 100000000)", "limit"),
        ("y ~ bs(x, df=100000000)", "limit"),
        ("y ~ poly(round(x), 6)", "distinct values"),
        ("y ~ I(x * 1e200)", "too large"),
    ],
)
def test_bad_formulas(mixed, formula, message):
    with pytest.raises(RegselectError, match=message):
        build_design(formula, mixed)


def test_rivals_share_their_rows_and_keep_their_own_coding(mixed, full):
    mixed.loc[:4, "z"] = np.nan
    formulas = ["y ~ a*b", "Y ~ a:b - 1", "y ~ z + a:x", "y ~ 1"]
    rivals = build_rivals(formulas, mixed)
    for formula, design, columns in zip(formulas, rivals.designs, rivals.columns, strict=True):
        alone = full(build_design(formula, mixed.dropna()))
        pd.testing.assert_series_equal(full(design).coef, alone.coef)
        shared = LeastSquares(rivals.triangle, design.layout).fit(columns, design.layout.intercept)
        assert shared.deviance == pytest.approx(alone.rss)
        assert sum(len(rows.y) for rows in design.rows()) == design.n_obs == 115
