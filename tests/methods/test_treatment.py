"""A treatment's effect by double selection."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs

CONTROLS = [f"x{column}" for column in range(6)]
FORMULA = " + ".join(["d", *CONTROLS])


def study(seed, n=400):
    """x0 drives the treatment, x1 the response, and x2 both. The treatment has no effect."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.standard_normal((n, 6)), columns=CONTROLS).assign(firm=np.arange(n) // 8)
    data["d"] = data.x0 + data.x2 + rng.standard_normal(n) / 2
    eta = data.x1 / 2 + data.x2 / 10
    return data.assign(
        y=eta + rng.standard_normal(n),
        yes=rng.random(n) < 1 / (1 + np.exp(-2 * eta)),
        count=rng.poisson(np.exp(1 + eta)),
    )


@pytest.mark.parametrize(
    ("formula", "options", "errors"),
    [
        (f"y ~ {FORMULA}", {}, {"vcov": "hc3"}),
        (f"y ~ {FORMULA} | firm", {"cluster": "firm"}, {}),
        (f"yes ~ {FORMULA}", {"family": "binomial"}, {"vcov": "hc3"}),
        (f"count ~ {FORMULA} | firm", {"family": "poisson"}, {"vcov": "hc3"}),
    ],
)
def test_the_effect_comes_from_both_sets_of_controls(formula, options, errors):
    data = study(0)
    found = rs.select(formula, data, treatment="d", **options)
    record = found.to_dict()["effect"]
    assert found.best == rs.select(formula, data, keep="d", **options).best
    assert "x1" in record["controls_for_response"] and {"x0", "x2"} <= set(record["controls_for_treatment"])
    union = " + ".join(["d", *{*record["controls_for_response"], *record["controls_for_treatment"]}])
    expected, full = (
        rs.fit(text, data, **options, **errors).table() for text in (formula.replace(FORMULA, union), formula)
    )
    for ours, theirs in (
        (found.effect.loc["d"], expected.loc["d"]),
        (pd.Series(record["full_model"]["d"]), full.loc["d"]),
    ):
        assert [ours.estimate, ours.std_error] == approx([theirs.estimate, theirs.std_error])
        assert 1 < (ours.upper - ours.lower) / (theirs.upper - theirs.lower) < 1.05  # it has fewer degrees of freedom
    assert pickle.loads(pickle.dumps(found)).effect.equals(found.effect)


def test_it_covers_where_the_winners_own_interval_does_not():
    rng, covered = np.random.default_rng(0), []
    for _ in range(60):
        x = rng.standard_normal((200, 10))
        d, y = (
            0.9 * x.sum(axis=1) / 10**0.5 + 0.44 * rng.standard_normal(200),
            0.12 * x.sum(axis=1) + rng.standard_normal(200),
        )
        found = rs.select(np.column_stack([d, x]), y, treatment="x0", criterion="schwarz", top=1)
        covered.append([row.lower < 0 < row.upper for row in (found.effect.iloc[0], found.best.intervals().loc["x0"])])
    double, single = np.mean(covered, axis=0)
    assert single < 0.3 < 0.9 < double


def test_a_factor_has_a_row_for_each_contrast_and_wide_data_no_full_model():
    data = study(1).assign(arm=lambda data: pd.cut(data.d, [-9, -1, 1, 9], labels=list("abc")))
    assert list(rs.select("y ~ arm + x0 + x1", data, treatment="arm").effect.index) == ["arm[T.b]", "arm[T.c]"]
    x = np.random.default_rng(0).standard_normal((40, 61))
    found = rs.select(x[:, 1:], x[:, 0], treatment="x0", time_limit=0.1)
    assert found.to_dict()["effect"]["full_model"] is None and found.effect.notna().all(axis=None)


@pytest.mark.parametrize(
    ("formula", "treatment", "words"),
    [
        ("y ~ x0 + size | firm", "size", "firm absorb the treatment 'size'"),
        ("y ~ x0 + C(size) | size", "C(size)", "size absorb the treatment"),
        ("y ~ d * x0", "d", "'d:x0'.*no single effect"),
        ("y ~ d + I(d^2)", "d", "no single effect"),
        ("y ~ I(x0 + x1) + x0 + x1 + x2", "I(x0+x1)", r"exact function of other terms \(.*x0, x1\)"),
        ("y ~ d + I(d * x0)", "d", "no single effect"),
        ("y ~ d + x0", "e", "Unknown"),
        ("y ~ d + x0", ["d", "x0"], "one term"),
    ],
)
def test_refusals(formula, treatment, words):
    with pytest.raises(rs.RegselectError, match=words):
        rs.select(formula, study(2).assign(size=lambda data: data.firm % 7), treatment=treatment)


def treated(seed, n_treated):
    rng, (unit, period) = np.random.default_rng(seed), np.divmod(np.arange(400), 10)
    data = pd.DataFrame(rng.standard_normal((400, 2)), columns=["y", "x"])
    return data.assign(unit=unit, period=period, d=(unit < n_treated) & (period > 4))


def test_few_treated_clusters_widen_the_interval_and_one_is_refused():
    options = {"treatment": "d", "cluster": "unit", "top": 1}
    effects = pd.concat(
        rs.select("y ~ d + x | unit + period", treated(seed, 3), **options).effect for seed in range(40)
    )
    assert (effects.p_value > 0.05).mean() >= 0.9
    with pytest.raises(rs.RegselectError, match="from one cluster"):
        rs.select("y ~ d + x | unit + period", treated(0, 1), **options)


def test_a_limit_on_size_does_not_limit_the_treatments_controls():
    record = rs.select(f"y ~ {FORMULA}", study(0), treatment="d", max_size=1).to_dict()["effect"]
    assert {"x0", "x2"} <= set(record["controls_for_treatment"])


def test_a_factor_that_stands_in_for_the_intercept_has_no_effect():
    with pytest.raises(rs.RegselectError, match="means and not effects"):
        rs.select("mpg ~ C(am) + wt - 1", rs.datasets.mtcars(), treatment="C(am)")


def test_the_terms_that_make_up_the_treatment_are_named_without_it():
    cars = rs.datasets.mtcars().eval("total = wt + drat")
    with pytest.raises(rs.RegselectError, match=r"other terms \(wt, drat\)"):
        rs.select("mpg ~ total + wt + drat + hp", cars, treatment="total")
