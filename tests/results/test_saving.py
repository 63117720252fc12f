"""Saved and pickled models."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import regselect as rs

STORED = Path(__file__).parents[1] / "data" / "saved_models"
CARS = rs.datasets.mtcars().assign(
    kind=lambda cars: cars["gear"].map({3: "a", 4: "b", 5: "c"}),
    day=pd.date_range("2024-01-01", periods=32, freq="11D"),
)
MODELS = {
    "linear": ("log(mpg) ~ poly(wt, 2) + kind * scale(hp) + bs(qsec, df=4) + I(day.dt.month)", {"weights": "carb"}),
    "aliased": ("mpg ~ wt + I(2 * wt) + cut(hp, 3) + C(cyl) - 1", {"vcov": "hc1"}),
    "probit": ("am ~ wt", {"family": "binomial", "link": "probit"}),
    "separated": ("am ~ factor(gear)", {"family": "binomial"}),
    "negbin": ("hp ~ wt + offset(log(gear))", {"family": "negbin"}),
    "absorbed": ("mpg ~ wt | kind + cyl", {"cluster": "carb"}),
    "lagged": ("mpg ~ lag(mpg) + wt", {"time": "day"}),
}


def fitted(name):
    formula, options = MODELS[name]
    return rs.fit(formula, CARS, **options)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_or_unpickled_model_is_the_same(name, tmp_path):
    model = fitted(name)
    for again in rs.load(model.save(tmp_path / "model.json")), pickle.loads(pickle.dumps(model)):
        assert again == model
        pd.testing.assert_series_equal(again.predict(CARS), model.predict(CARS), check_exact=True)
        pd.testing.assert_frame_equal(again.table(), model.table(), check_exact=True)
        assert json.dumps(again.to_dict()) == json.dumps(model.to_dict())
        assert again.score("auto") == approx(model.score("auto"), nan_ok=True)
        assert model.formula in " ".join(str(again.summary()).split())
        assert again.save(tmp_path / "again.json").read_text() == (tmp_path / "model.json").read_text()
        bounds = [each.predict_intervals(CARS, observation=True) for each in (again, model)]
        pd.testing.assert_frame_equal(*bounds, check_exact=True)


@pytest.mark.parametrize("name", MODELS)
def test_files_of_format_version_1_still_open(name):
    """These files were written by the release that brought in the format. They must never be written again."""
    model, expected = rs.load(STORED / "version_1" / f"{name}.json"), fitted(name)
    assert model.formula == expected.formula
    assert model.predict(CARS).tolist() == approx(expected.predict(CARS).tolist(), abs=1e-7, nan_ok=True)
    assert model.std_errors.tolist() == approx(expected.std_errors.tolist(), nan_ok=True)
    assert model.score("aic") == approx(expected.score("aic"))


def test_a_model_holds_no_rows(tmp_path):
    data = pd.DataFrame(np.random.default_rng(0).standard_normal((20_000, 12))).add_prefix("x")
    best = rs.select("x0 ~ .", data.assign(x0=data.x0 + data.x1), criterion="schwarz").best
    assert max(len(pickle.dumps(best)), best.save(tmp_path / "model.json").stat().st_size) < 6_000
    assert best.press > best.rss
    for again in rs.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(best)):
        for use in (lambda m: m.press, rs.Model.to_statsmodels, lambda m: m.plot("residuals"), rs.simulate):
            with pytest.raises(rs.RegselectError, match="needs the rows"):
                use(again)
    assert copy.deepcopy(best).press == best.press


def test_loading_and_predicting_need_no_numba():
    script = (
        f"import sys, regselect as rs; rs.load({str(STORED / 'version_1' / 'probit.json')!r})"
        ".predict_intervals({'wt': [3.0]}); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_models_are_equal_only_if_their_coefficients_are():
    assert rs.fit("mpg ~ wt", CARS) == rs.select("mpg ~ wt", CARS).best
    assert rs.fit("mpg ~ wt", CARS) != rs.fit("mpg ~ wt", CARS.assign(wt=-CARS.wt))


def test_saving_never_replaces_the_data(tmp_path):
    CARS.to_csv(path := tmp_path / "cars.txt", index=False)
    with pytest.raises(rs.RegselectError, match="also an input"):
        rs.fit("mpg ~ wt", path).save(path)
    assert path.read_text().startswith("mpg,")


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "later regselect"),
        (lambda text: text.replace('    "wt": -', '    "weight": -'), "coefficients are not those"),
        (lambda text: "mpg,wt\n1,2\n", "not a saved model"),
        (lambda text: "", "not a saved model"),
        (lambda text: "{" * 100_000, "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_gets_a_clear_error(damage, words, tmp_path):
    path = fitted("probit").save(tmp_path / "model.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(rs.RegselectError, match=words):
        rs.load(path)


def places(value):
    """Every container in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(min(len(value), 3)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", MODELS)
def test_any_damage_gives_a_model_or_our_own_error(name, tmp_path, n_trials=120):
    rng, text = np.random.default_rng(0), (STORED / "version_1" / f"{name}.json").read_text()
    values = [None, True, -1, 0, 10**400, 1e308, 0.5, "", "__import__('os')", [], {}, [[]], [None], {"a": 1}, [1, 2]]
    n_refused = 0
    for _ in range(n_trials):
        record = json.loads(text)
        container, key = (every := list(places(record)))[rng.integers(len(every))]
        if (choice := rng.integers(len(values) + 2)) < len(values):
            container[key] = values[choice]
        else:
            del container[key]
        (tmp_path / "model.json").write_text(json.dumps(record))
        try:
            with np.errstate(all="ignore"):
                model = rs.load(tmp_path / "model.json")
                model.to_dict(), model.summary(), model.predict(CARS), model.predict_intervals(CARS, observation=True)
        except rs.RegselectError:
            n_refused += 1
    assert n_refused > n_trials / 2


def test_a_column_that_is_only_tested_leaves_none_of_its_other_values_in_the_file(tmp_path):
    data = CARS.assign(owner=[None, None, *(f"Person {letter}{letter}" for letter in "abcdefghijklmnopqrstuvwxyzαβγδ")])
    for formula in (
        "mpg ~ wt + is.na(owner)",
        "mpg ~ I(owner == 'Person bb') + I(owner %in% c('Person cc', 'Person dd'))",
    ):
        model = rs.fit(formula, data)
        assert "Person zz" not in model.save(tmp_path / "model.json").read_text()
        fitted = model.to_statsmodels().fittedvalues
        assert rs.load(tmp_path / "model.json").predict(data)[fitted.index].tolist() == approx(fitted.tolist())
