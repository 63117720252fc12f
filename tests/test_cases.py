"""Published values, and inputs on which other tools go wrong, through the public calls."""

import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs
from regselect.cli import main
from regselect.criteria import CRITERIA


@pytest.fixture
def cars():
    return rs.datasets.mtcars()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def every_model(formula, data, **options):
    return {model.terms: model for model in rs.select(formula, data, top=2000, **options).models}


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


# Published output


@pytest.mark.parametrize(
    ("terms", "rss", "adj_r2", "sawa", "cp", "schwarz"),
    [
        (("cyl", "wt"), 191.17197, 0.8185, 66.19025, 1.21873, 67.59521),
        (("cyl", "hp", "wt"), 176.62052, 0.8263, 66.69620, 1.14692, 68.52751),
        (("wt", "qsec", "am"), 169.28593, 0.8336, 65.71383, 0.10264, 67.17025),
    ],
)
def test_sas_glmselect_on_mtcars(cars, terms, rss, adj_r2, sawa, cp, schwarz):
    model = every_model("mpg ~ .", cars, convention="sas")[terms]
    scores = [model.score(name) for name in ("sawa", "cp", "schwarz")]
    assert [model.rss, *scores] == approx([rss, sawa, cp, schwarz], abs=5e-6)
    assert model.adj_r2 == approx(adj_r2, abs=5e-5)


@pytest.mark.parametrize(
    ("direction", "terms", "scores"),
    [
        ("forward", "wt cyl", [115.0613, 74.3734, 66.1903]),
        (
            "backward",
            "cyl vs carb gear drat disp hp",
            [83.8728, 80.8277, 77.7959, 74.8058, 71.9258, 69.3073, 67.2299, 65.7138],
        ),
    ],
)
def test_sas_stepwise_paths(cars, direction, terms, scores):
    path = rs.stepwise("mpg ~ .", cars, criterion="sawa", convention="sas", direction=direction).path
    assert [step.term for step in path] == [None, *terms.split()]
    assert [step.score for step in path] == approx(scores, abs=5e-5)


def test_the_minimum_that_forward_search_misses(cars):
    found = rs.select("mpg ~ .", cars)
    assert (found.criterion, found.best.terms, found.proven) == ("sawa", ("wt", "qsec", "am"), True)
    assert [found.best.score("aic"), found.best.score("schwarz")] == approx([154.1193709, 161.4480504], abs=1e-7)
    assert found.lower_bound == approx(156.5259, abs=5e-5)


def test_sas_reg_on_hald():
    published = {"x4": 138.7308, "x1 x2": 2.6782, "x1 x4": 5.4959, "x1 x2 x4": 3.0182, "x1 x2 x3": 3.0413}
    models = every_model("y ~ .", rs.datasets.hald(), criterion="cp")
    assert {terms: models[tuple(terms.split())].score("cp") for terms in published} == approx(published, abs=5e-5)
    assert models["x1", "x2", "x3", "x4"].score("cp") == approx(5)


@pytest.mark.parametrize(
    ("terms", "published"),
    [
        (("wt",), [0.7087, 12.4809, 166.0294, 74.2916, 0.3199, 0.2801]),
        (("hp", "wt"), [0.7811, 2.3690, 156.6523, 66.5755, 0.2402, 0.2091]),
        (("disp", "hp", "wt", "qsec"), [0.7710, 5.0000, 159.0696, 70.0408, 0.2644, 0.2259]),
    ],
)
def test_olsrr_on_mtcars(cars, terms, published):
    r, sas = (every_model("mpg ~ disp + hp + wt + qsec", cars, convention=name)[terms] for name in ("r", "sas"))
    ours = [r.predicted_r2, r.score("cp"), r.score("aic"), sas.score("sawa"), r.score("sp"), sas.score("pc")]
    assert ours == approx(published, abs=5e-5)


@pytest.mark.parametrize(("convention", "aic"), [("statsmodels", 157.0696), ("sas", 66.25754)])
def test_aic_of_other_software(cars, convention, aic):
    found = rs.select("mpg ~ disp + hp + wt + qsec", cars, min_size=4, convention=convention)
    assert found.best.score("aic") == approx(aic, abs=5e-5)


@pytest.mark.parametrize(
    ("formula", "terms", "sawa"),
    [
        ("mpg ~ .", ("disp", "hp", "wt", "qsec"), 70.2759876),
        ("mpg ~ wt + hp + factor(cyl)", ("wt", "factor(cyl)"), 66.1343525),
        ("mpg ~ 0 + wt + hp + qsec", ("wt", "hp"), 153.7939573),
        ("mpg ~ wt * hp", ("wt", "hp"), 64.2873049),
    ],
)
def test_sawas_criterion_counts_coefficients_not_terms(cars, formula, terms, sawa):
    assert every_model(formula, cars, convention="sas")[terms].score("sawa") == approx(sawa, abs=1e-7)


@pytest.mark.parametrize(
    "name", ["hald", "longley", "filip", *(f"wampler{i}" for i in range(1, 6)), "mtcars", "fitness", "airpollution"]
)
def test_best_subsets_of_leaps(read_data, name):
    data, leaps = read_data(name), read_data("leaps_best").query("dataset == @name")
    found = rs.best_subsets(response=data.columns[0], data=data, min_size=1)
    assert found.proven
    assert [";".join(model.terms) for model in found.models] == list(leaps["terms"])
    exact = [rss if rss > 1e-12 else 0 for rss in leaps["rss"]]  # leaps gives -6e-8 for one perfect fit
    assert [model.rss for model in found.models] == approx(exact, rel=2e-7 if name == "filip" else 1e-9, abs=0)


@pytest.mark.parametrize(("name", "digits"), [("longley", 10), ("filip", 7)])
def test_nist_certified_values(read_data, name, digits):
    data, certified = read_data(name), read_data(f"{name}_certified").groupby("quantity")["value"].agg(list)
    model = rs.select("y ~ .", data, min_size=data.shape[1] - 1).best
    assert list(model.coef) == approx(certified["coef"], rel=10.0**-digits, abs=0)
    assert list(model.std_errors) == approx(certified["std_error"], rel=10.0 ** (1 - digits), abs=0)


@pytest.mark.parametrize(
    ("name", "optimum"), [("kw_servo", 637.126896), ("kw_autompg", 1559.16787), ("kw_breastcancer", 977.820674)]
)
def test_optima_of_kimura_and_waki(read_data, name, optimum):
    data = read_data(name)
    data -= data.mean()  # they centre every column, dummies too, in place of an intercept
    found = rs.select(data.iloc[:, 1:], data.iloc[:, 0], criterion="aic", intercept=False, top=1)
    assert found.proven
    assert len(data) * math.log(found.best.rss) + 2 * found.best.n_coefs == approx(optimum, abs=1e-5)


# Faults of other tools


def test_every_model_uses_the_same_rows(cars):
    gappy = cars.assign(drat=cars["drat"].mask(cars.index < 5))
    found = rs.select("mpg ~ wt + hp + drat", gappy)
    assert found.n_obs == 27
    assert noted(found, "5", "drat")
    complete = rs.select("mpg ~ wt + hp + drat", cars[5:])
    assert [model.rss for model in found.models] == approx([model.rss for model in complete.models])
    assert rs.select("mpg ~ wt + hp", gappy).n_obs == 32


def test_a_factor_enters_whole(cars):
    models = every_model("hp ~ C(carb) + disp", cars)
    expected = {(): 1, ("disp",): 2, ("C(carb)",): 6, ("C(carb)", "disp"): 7}
    assert {terms: model.n_coefs for terms, model in models.items()} == expected


def test_an_interaction_needs_both_parents(cars):
    expected = {(), ("wt",), ("qsec",), ("wt", "qsec"), ("wt", "qsec", "wt:qsec")}
    assert set(every_model("mpg ~ wt * qsec", cars)) == expected


def test_cp_of_the_full_model_is_k_however_it_is_written(cars):
    dummies = pd.get_dummies(cars[["mpg", "wt", "cyl"]], columns=["cyl"], drop_first=True, dtype=float)
    ways = [("mpg ~ wt + C(cyl)", cars), ("mpg ~ .", dummies), (dummies.to_numpy()[:, 1:], cars["mpg"].to_numpy())]
    assert [rs.select(*way, min_size=3).best.score("cp") for way in ways] == approx([4, 4, 4])


def test_crossed_factors_with_an_empty_cell(cars):
    formula = "mpg ~ C(cyl) * C(gear)"  # no car has 8 cylinders and 4 gears
    models = every_model(formula, cars)
    assert max(model.n_coefs for model in models.values()) == 8
    assert all(math.isfinite(model.score(name)) for model in models.values() for name in CRITERIA)
    assert np.isfinite(rs.average(formula, cars).inclusion).all()


def test_a_column_that_is_twice_another(cars):
    formula, data = "mpg ~ wt + wt2 + hp + qsec + drat", cars.assign(wt2=2 * cars["wt"])
    by_size = rs.best_subsets(formula, data, min_size=1)
    assert by_size.models[-1].rss == approx(174.1034843, abs=1e-7)
    assert dict(by_size.models[1].coef) == approx({"Intercept": 37.22727, "wt": -3.87783, "hp": -0.03177}, abs=5e-6)
    assert noted(by_size, "wt2", "wt")
    ranked = list(every_model(formula, data))
    assert not any({"wt", "wt2"} <= set(terms) for terms in ranked)
    assert ranked.index(("wt", "hp")) + 1 == ranked.index(("wt2", "hp"))


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_aliasing_does_not_depend_on_units(rng, unit):
    x1, x2, noise, y = rng.standard_normal((4, 40))
    models = every_model(np.column_stack([x1, x2 / unit, (x1 + x2 + 1e-12 * noise) * unit]), y)
    assert max(map(len, models)) == 2


def test_kept_terms_are_in_every_model_and_outside_the_prior(cars):
    kept = ["cyl", "disp"]
    models = every_model("mpg ~ .", cars, keep=kept)
    assert len(models) == 2**8
    assert all(terms[:2] == ("cyl", "disp") and model.size == len(terms) - 2 for terms, model in models.items())
    assert models["cyl", "disp"].score("ebic") == approx(models["cyl", "disp"].score("schwarz"))


@pytest.mark.parametrize("scale", [1, 10])
def test_the_scale_of_the_weights_does_not_matter(cars, scale):
    assert rs.select("mpg ~ wt", cars, weights=scale * cars["carb"]).best.score("aic") == approx(166.1430207, abs=1e-7)


def test_weights_and_no_intercept(cars):
    model = every_model("mpg ~ wt + hp - 1", cars, weights="carb")["wt", "hp"]
    assert list(model.coef.index) == ["wt", "hp"]
    assert model.r2 == approx(0.7528447, abs=1e-7)
    assert "uncentred" in str(model.summary())


@pytest.mark.parametrize("direction", [None, "forward", "backward", "both"])
def test_the_intercept_alone_can_win(rng, direction):
    x, y = rng.standard_normal((200, 4)), rng.standard_normal(200)
    search, options = (rs.stepwise, {"direction": direction}) if direction else (rs.select, {})
    best = search(x, y, criterion="schwarz", **options).best
    assert (best.terms, best.n_coefs) == ((), 1)
    assert best.predict(x[:2]).tolist() == approx([y.mean()] * 2)


def test_a_two_period_panel_keeps_its_real_regressors(rng):
    panel = pd.DataFrame(rng.standard_normal((1000, 4)), columns=list("abcd"))
    panel["y"] = 0.5 * (panel["a"] + panel["b"]) + np.repeat(rng.standard_normal(500), 2) + rng.standard_normal(1000)
    panel["unit"] = np.repeat([f"u{unit}" for unit in range(500)], 2)
    found = rs.select("y ~ .", panel, keep="unit", criterion=["auto", "sawa"])
    assert found.criterion == "aicc"
    assert {"a", "b"} <= set(found.best.terms)
    assert found.winners["sawa"].terms == ("unit",)
    assert found.implied_t == approx(2.0, abs=0.05)
    assert noted(found, "AICc", "45.")


def test_nested_factors_cost_their_rank(rng):
    area = np.arange(120) % 6
    data = {"city": [f"c{a // 2}" for a in area], "area": [f"a{a}" for a in area], "y": rng.standard_normal(120)}
    models = every_model("y ~ city + area", data)
    assert {terms: model.n_coefs for terms, model in models.items()} == {(): 1, ("city",): 3, ("area",): 6}


def test_any_factor_brings_the_constant(rng):
    data = {"a": rng.choice(list("pq"), 60), "b": rng.choice(list("xyz"), 60), "y": 5 + rng.standard_normal(60)}
    models = every_model("y ~ a + b - 1", data, criterion="aic")
    alone = rs.select("y ~ b - 1", data, min_size=1).best
    assert (models["b",].n_coefs, models["a", "b"].n_coefs) == (3, 4)
    assert models["b",].score("aic") == approx(alone.score("aic"))


def test_a_constant_column_is_a_candidate_without_an_intercept(cars):
    models = every_model(cars[["wt"]].assign(one=1.0), cars["mpg"], intercept=False)
    assert models["wt", "one"].r2 == approx(cars["wt"].corr(cars["mpg"]) ** 2)
    assert models["wt",].r2 == approx(1 - models["wt",].rss / (cars["mpg"] ** 2).sum())


@pytest.mark.parametrize("criterion", ["auto", *CRITERIA])
def test_the_smallest_exact_model_wins(cars, criterion):
    found = rs.select("mpg ~ .", cars.assign(mpg=3 + 2 * cars["wt"] - cars["hp"]), criterion=criterion)
    assert (found.best.terms, found.best.rss, found.proven) == (("hp", "wt"), 0, True)
    assert noted(found, "perfect fit")
    assert "perfect" in str(found)


def test_undefined_scores_are_null(cars, tmp_path, capsys):
    cars.assign(mpg=cars["wt"] * 2).to_csv(path := tmp_path / "exact.csv", index=False)
    assert main(["select", str(path), "--response", "mpg", "--criterion", "all", "--json"]) == 0
    record = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    assert record["models"][0]["scores"]["aic"] is None
    assert {name: model["terms"] for name, model in record["winners"].items()} == {name: ["wt"] for name in CRITERIA}


def test_there_is_no_hidden_cap_on_size(rng):
    x = rng.standard_normal((200, 10))
    y = x.sum(axis=1) + rng.standard_normal(200)
    assert len(rs.select(x, y).best.terms) == 10
    assert noted(rs.select(x, y, max_size=8), "max_size=8")
    assert not noted(rs.select(x, y, max_size=10), "max_size")


@pytest.mark.parametrize("gap", [2e-4, 2e-6])
def test_close_scores_are_ranked_and_printed_apart(rng, gap):
    basis = np.linalg.qr(np.column_stack([np.ones(50), rng.standard_normal((50, 3))]))[0][:, 1:]
    y = basis @ [1, math.sqrt(1 + 2 * gap / 50), 1]
    found = rs.select(basis[:, :2], y, criterion="aic", min_size=1, max_size=1)
    assert [model.terms for model in found.models] == [("x1",), ("x0",)]
    first, second = (line.split() for line in str(found).splitlines() if line.startswith(("1  ", "2  ")))
    assert (first[1], second[1]) == ("x1", "x0")
    assert float(second[2]) - float(first[2]) == approx(gap, rel=0.6)


def test_responses_on_different_scales_are_compared_only_with_the_jacobian(cars):
    logged = rs.compare(["mpg ~ wt", "log(mpg) ~ wt"], cars).table()["aic"].iloc[1]
    assert logged == approx(rs.fit("log(mpg) ~ wt", cars).score("aic") + 2 * np.log(cars["mpg"]).sum())
    with pytest.raises(rs.RegselectError, match="scale"):
        rs.compare(["mpg ~ wt", "hp ~ wt"], cars)


def test_more_columns_than_rows_under_max_size(cars):
    def aicc(columns):
        x = np.column_stack([np.ones(8), cars[list(columns)][:8]])
        rss, k = np.sum((cars["mpg"][:8] - x @ np.linalg.lstsq(x, cars["mpg"][:8])[0]) ** 2), x.shape[1]
        return 8 * math.log(2 * math.pi * rss / 8) + 8 + 16 * (k + 1) / (6 - k)

    found = rs.select("mpg ~ .", cars[:8], max_size=3, criterion="aicc")
    least = min(aicc(columns) for size in range(4) for columns in combinations(cars.columns[1:], size))
    assert (found.criterion, found.proven, found.best.score()) == ("aicc", True, approx(least))


def test_a_perfect_fit_with_no_rows_to_spare_does_not_win(cars):
    """Two of these cars are alike in most columns, so 7 coefficients fit all 8. AICc is undefined from 6 up."""
    assert rs.select("mpg ~ .", cars[:8], criterion="aicc").best.terms == ("hp",)
    assert rs.select("mpg ~ .", cars[:8]).best.rss > 0


def test_names_pass_through_unchanged(rng, tmp_path, capsys):
    from matplotlib.figure import Figure

    names = ("second x", "a+b", "% done", "größe", "class", "1", "Intercept", "back`tick", "$5 [kg] $")
    data = pd.DataFrame(rng.standard_normal((80, len(names))), columns=names)
    data["y"] = data.sum(axis=1) + 0.1 * rng.standard_normal(80)
    found = rs.select("y ~ .", data)
    assert found.best.terms == names
    assert tuple(found.best.coef.index[1:]) == names
    assert found.best.predict(data).tolist() == approx(data["y"].tolist(), abs=0.5)
    assert rs.select(found.best.formula, data).best.rss == approx(found.best.rss)
    assert all(f"\n{name} " in str(found) for name in names)
    assert tuple(label.get_text() for label in found.plot(ax=Figure().subplots()).get_yticklabels()) == names
    data.to_csv(path := tmp_path / "names.csv", index=False)
    main(["select", str(path), "--response", "y", "--json"])
    assert tuple(json.loads(capsys.readouterr().out)["models"][0]["terms"]) == names


def test_labels_and_empty_and_constant_columns_are_left_out(cars):
    found = rs.select("mpg ~ .", cars.assign(name=[f"car {i}" for i in range(32)], blank=np.nan, same=7.0))
    assert (found.n_obs, found.best.terms) == (32, ("wt", "qsec", "am"))
    assert all(noted(found, column) for column in ("name", "blank", "same"))


@pytest.mark.parametrize(
    ("variance", "columns", "score"), [("unbiased", "234567", 10.988581), ("ml", "123456", -5.080226)]
)
def test_sawas_minimiser_need_not_fit_best(variance, columns, score):
    digits = "7559719248 4169560145 6204084961 5155718426 8470114045 9272994931 9261985920"
    data = {f"x{j}": list(map(int, column)) for j, column in enumerate(digits.split(), 1)}
    data["y"] = [117, 47, 88, 85, 85, 80, 86, 76, 68, 75]
    found = rs.select("y ~ .", data, criterion="sawa", variance=variance, convention="sas")
    assert found.best.terms == tuple(f"x{j}" for j in columns)
    assert found.best.score() == approx(score, abs=1e-6)
    assert noted(found, "too small", "expansion")
    by_size = rs.best_subsets("y ~ .", data, criterion="sawa", variance=variance, convention="sas")
    assert by_size.lower_bound <= score < by_size.best.score()
