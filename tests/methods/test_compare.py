import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from regselect.criteria import CRITERIA
from regselect.design import Design
from regselect.display.export import to_json

sm = pytest.importorskip("statsmodels.api")
ols, wls = sm.formula.ols, sm.formula.wls


@pytest.fixture
def cars():
    return rs.datasets.mtcars()


def pairs(found):
    return list(dict.fromkeys(map(tuple, found.tests()[["smaller", "larger"]].to_numpy())))


def test_published_scores(cars):
    found = rs.compare(["mpg ~ wt", "mpg ~ hp + wt", "mpg ~ disp + hp + wt + qsec"], cars, convention="sas")
    table = found.table()
    assert table["sawa"].tolist() == approx([74.2916, 66.5755, 70.0408], abs=5e-5)
    assert table["cp"].tolist() == approx([12.4809, 2.3690, 5], abs=5e-5)
    assert table["pc"].tolist() == approx([0.2801, 0.2091, 0.2259], abs=5e-5)
    assert (found.criterion, found.best.terms, found.n_obs) == ("sawa", ("hp", "wt"), 32)
    for name in CRITERIA:
        assert table[f"delta_{name}"].tolist() == approx(table[name] - table[name].min())
        assert found.winners[name] is found.models[table[name].argmin()]
        assert name in table["chosen_by"].iloc[table[name].argmin()].split(", ")


@pytest.mark.parametrize(
    ("small", "large", "expected"),
    [
        ("wt + C(cyl)", "wt + hp + C(cyl)", 66.1343525),
        ("0 + wt + hp", "0 + wt + hp + qsec", 153.7939573),
        ("wt + hp", "wt * hp", 64.2873049),
    ],
)
def test_sawa_counts_coefficients_not_terms(cars, small, large, expected):
    found = rs.compare([f"mpg ~ {small}", f"mpg ~ {large}"], cars, convention="sas")
    assert found.models[0].score("sawa") == approx(expected, abs=5e-8)


def test_the_variance_comes_from_the_union(cars):
    formulas = ["mpg ~ wt + hp", "mpg ~ I(2 * wt) + C(gear) - 1"]
    union = ols("mpg ~ wt + hp + C(gear)", cars).fit()
    least = min(union.mse_resid, *(ols(formula, cars).fit().mse_resid for formula in formulas))
    for variance, value in {"unbiased": union.mse_resid, "ml": union.ssr / 32, "smallest": least, 3.0: 3}.items():
        found = rs.compare(formulas, cars, variance=variance)
        assert found.models[0].score("cp") == approx(found.models[0].rss / value + 6 - 32)
    assert found.tests().empty and "no F test" in str(found)


def test_tests_match_the_f_test_and_the_critical_values(cars):
    formulas = ["mpg ~ wt + C(cyl)", "mpg ~ wt"]
    f, p_value, q = ols(formulas[0], cars).fit().compare_f_test(ols(formulas[1], cars).fit())
    tests = rs.compare(formulas, cars).tests().set_index("rule")
    assert tests.loc["aic", ["smaller", "larger", "q", "df", "f", "p_value"]].tolist() == approx(
        [2, 1, q, 28, f, p_value]
    )
    for rule in rs.theory.RULES:
        point = rs.critical_value(rule, n=32, p=2, q=2)
        assert tests.loc[rule, ["critical_f", "level"]].tolist() == approx([point.f, point.level])


@pytest.mark.parametrize("seed", range(12))
def test_each_decision_agrees_with_its_critical_point_and_the_table(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(rng.integers(12, 40), 6)), columns=list("yabcde"))
    data["y"] += 0.3 * data[list("abcde")].sum(axis=1)
    variance = ("unbiased", "ml", "smallest", 0.8)[seed % 4]
    found = rs.compare(["y ~ a", "y ~ a + b", "y ~ a + b + c + d", "y ~ ."], data, variance=variance)
    tests, table = found.tests(), found.table()
    assert len(pairs(found)) == 6
    for row in tests.itertuples():
        assert (row.decision == "smaller") == (row.f < row.critical_f)
        if row.rule in CRITERIA:
            assert (row.decision == "smaller") == (table.loc[row.smaller, row.rule] < table.loc[row.larger, row.rule])
        borrowed = row.rule in ("sawa", "cp") and (row.larger != 4 or seed % 4 > 1)
        assert math.isnan(row.level) == borrowed == bool(row.note)


def test_three_critical_points_are_not_reported_as_one():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(16, 11)), columns=list("yabcdefghij"))
    formulas = ["y ~ . - j", "y ~ ."]
    variance = 9 * rs.compare(formulas, data).models[1].rss / 16
    row = rs.compare(formulas, data, variance=variance).tests().set_index("rule").loc["sawa"]
    assert math.isnan(row.critical_f) and "1.168, 9.687, 372" in row.note


def test_nesting_is_by_span_not_by_name(cars):
    formulas = [
        "mpg ~ cyl",
        "mpg ~ C(cyl) - 1",
        "mpg ~ I(wt + hp)",
        "mpg ~ wt + hp",
        "mpg ~ cyl + I(cyl**2)",
        "mpg ~ hp - 1",
    ]
    assert pairs(rs.compare(formulas, cars)) == [(1, 2), (1, 5), (3, 4), (6, 4)]


def test_the_first_of_equal_models_wins(cars):
    formulas = ["mpg ~ wt + hp", "mpg ~ I(wt - hp) + I(3 * hp)", "mpg ~ hp + wt + I(2 * wt)"]
    for start in range(3):
        found = rs.compare(formulas[start:] + formulas[:start], cars)
        assert all(winner is found.models[0] for winner in found.winners.values())


def test_formulas_share_their_rows(cars):
    cars.loc[cars.index[:3], "hp"] = np.nan
    found = rs.compare(["mpg ~ wt", "mpg ~ wt + hp"], cars)
    assert found.n_obs == 29 and sum("hp" in note for note in found.notes) == 1
    assert found.models[0].rss == approx(ols("mpg ~ wt", cars[3:]).fit().ssr)


@pytest.mark.parametrize("weighted", [False, True])
def test_every_way_of_giving_a_model_agrees(cars, weighted):
    weights = cars.carb if weighted else np.ones(32)
    options = {"weights": "carb"} if weighted else {}
    formulas = ["mpg ~ 1", "mpg ~ wt", "mpg ~ np.log(hp) + wt + C(cyl)", "mpg ~ qsec - 1"]
    expected = rs.compare(formulas, cars, convention="statsmodels", **options)
    fits = [wls(formula, cars, weights=weights).fit() for formula in formulas]
    arrays = [sm.WLS(fit.model.endog, fit.model.exog, weights=np.array(weights)).fit() for fit in fits]
    assert expected.table()["aic"].tolist() == approx([fit.aic for fit in fits])
    for found in (
        rs.compare(fits, convention="statsmodels"),
        rs.compare(arrays, convention="statsmodels"),
        rs.compare([arrays[0], formulas[1], fits[2], expected.models[3]], cars, convention="statsmodels", **options),
    ):
        pd.testing.assert_frame_equal(found.table().drop(columns="formula"), expected.table().drop(columns="formula"))
        pd.testing.assert_frame_equal(found.tests(), expected.tests())


def test_a_formula_fit_keeps_its_terms_and_predicts_from_raw_data(cars):
    cars.loc[cars.index[4], "wt"] = np.nan
    fits = [ols(formula, cars).fit() for formula in ("mpg ~ wt", "mpg ~ wt * C(cyl)")]
    model = pickle.loads(pickle.dumps(rs.compare(fits))).models[1]
    assert model.terms == ("wt", "C(cyl)", "wt:C(cyl)")
    assert model.predict(cars[:3]).tolist() == approx(fits[1].predict(cars[:3]).tolist())


def test_a_formula_that_only_statsmodels_can_read(cars):
    def bend(x):
        return np.abs(x - 3)

    fits = [ols("mpg ~ wt", cars).fit(), ols("mpg ~ wt + bend(wt)", cars).fit()]
    assert [model.rss for model in rs.compare(fits).models] == approx([fit.ssr for fit in fits])


def test_a_search_result_can_be_compared(cars):
    best = rs.select("mpg ~ .", cars, top=1).best
    found = rs.compare(["mpg ~ wt", best], cars)
    assert found.best.terms == best.terms and pairs(found) == [(1, 2)]
    assert found.models[1].score("cp") == approx(4)


def test_a_perfect_fit(cars):
    found = rs.compare(["y ~ wt + hp + am", "y ~ wt + hp", "y ~ wt"], cars.assign(y=cars.wt + cars.hp))
    assert {winner.terms for winner in found.winners.values()} == {("wt", "hp")}
    assert set(found.tests().query("smaller == 2").decision) == {"smaller"}
    assert set(found.tests().query("smaller == 3").decision) == {"larger"}
    assert "perfect fit" in str(found)


def test_a_saturated_model_does_not_win(cars):
    formulas = ["mpg ~ wt", "mpg ~ wt + hp + qsec + drat + disp"]
    found = rs.compare(formulas, cars[:6])
    assert found.criterion == "ebic" and "sawa" not in found.winners and "no score" in str(found)
    assert {winner.terms for winner in found.winners.values()} == {("wt",)}
    assert json.loads(to_json(found.to_dict()))["tests"][0]["f"] is None
    with pytest.raises(rs.RegselectError, match="no variance estimate"):
        rs.compare(formulas, cars[:6], criterion="sawa")


def test_a_pickle_holds_no_rows_and_says_the_same():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(20_000, 4)), columns=list("yabc")).assign(g=np.arange(20_000) % 40)
    for models, options in [
        (["y ~ a", "y ~ a + b", "y ~ c"], {}),
        (["y ~ a", "y ~ a + b", "y ~ c"], {"cluster": "g"}),
        (["y ~ a", "y ~ a + b | g", "exp(y) ~ c"], {"vcov": "hc1"}),
        ([ols("y ~ a", data).fit(), ols("y ~ a + b", data).fit(cov_type="HC1"), "y ~ c"], {}),
    ]:
        found = rs.compare(models, data, **options)
        copy = pickle.loads(pickled := pickle.dumps(found))
        assert len(pickled) < 40_000
        assert str(copy) == str(found) and to_json(copy.to_dict()) == to_json(found.to_dict())
        pd.testing.assert_frame_equal(copy.tests(), found.tests())


def test_least_squares_needs_no_second_pass_over_the_rows(cars, monkeypatch):
    monkeypatch.delattr(Design, "rows")
    monkeypatch.delattr(Design, "all_rows")
    found = rs.compare(["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ C(cyl)"], cars)
    assert "against model 3" in str(found) and len(found.to_dict()["encompassing"]) == 4


def test_users_criteria(cars):
    formulas = ["mpg ~ wt", "mpg ~ wt + hp"]
    assert rs.compare(formulas, cars, criterion=30).best.terms == ("wt",)
    found = pickle.loads(pickle.dumps(rs.compare(formulas, cars, criterion=lambda rss, k: rss + 100 * k)))
    assert found.best.terms == ("wt",) and found.tests().set_index("rule").decision["custom"] == "smaller"


def test_plots_and_report(cars, tmp_path):
    found = rs.compare(["mpg ~ wt", "mpg ~ wt + hp", "mpg ~ C(cyl)"], cars)
    page = found.report(tmp_path / "page.html").read_text()
    assert "Model 1 within model 2" in page and "Model 3 against model 1" in page and page.count("<img") == 6


def test_refusals(cars):
    fit, x = ols("mpg ~ wt", cars).fit(), sm.add_constant(cars[["hp"]])
    for models, message in [
        (["mpg ~ wt", "log(hp) ~ wt"], "different scales"),
        ([fit, "I(mpg / hp) ~ wt"], r"different responses \(mpg and I\(mpg ?/ ?hp\)\)"),
        ([fit, ols("mpg ~ hp", cars.assign(mpg=cars.mpg * 0.425)).fit()], "different responses"),
        ([fit, ols("mpg ~ hp", cars[1:]).fit()], "different rows: 32 and 31"),
        ([fit, ols("mpg ~ hp", cars[::-1]).fit()], "different order"),
        ([ols("mpg ~ hp", cars.drop(cars.index[row])).fit() for row in (0, 1)], "different rows"),  # equal in mpg
        ([fit, wls("mpg ~ hp", cars, weights=cars.carb).fit()], "different weights"),
        ([fit, sm.GLS(cars.mpg, x).fit()], "Model 2 is .*GLS"),
        ([fit, sm.OLS(cars.mpg, x)], r"fit\(\)"),
        ([fit, sm.OLS(cars.mpg, x).fit_regularized(alpha=1)], "Model 2"),
        ([fit, sm.OLS(cars.mpg, x).fit_regularized(alpha=1, refit=True)], "Model 2"),
        ([fit, None], "Model 2"),
        (["mpg ~ wt"], "list of 2 to"),
        ("mpg ~ wt", "list of 2 to"),
    ]:
        with pytest.raises(rs.RegselectError, match=message):
            rs.compare(models, cars)
    with pytest.raises(rs.RegselectError, match="need data"):
        rs.compare([fit, "mpg ~ hp"])
    with pytest.raises(rs.RegselectError, match="keeps its own"):
        rs.compare([fit, fit], weights=cars.carb)
    with pytest.raises(rs.RegselectError, match="does not apply"):
        rs.compare([fit, fit], max_size=2)
