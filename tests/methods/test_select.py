"""`select` and `best_subsets`: their options, their criteria and their errors."""

import inspect
import math
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

import regselect as rs
from regselect.criteria import CONVENTIONS, CRITERIA

CARS = rs.datasets.mtcars()


def select(**options):
    return rs.select("mpg ~ .", CARS, **options)


def all_fits(x, y):
    """The columns, k and RSS of every subset."""
    for size in range(x.shape[1] + 1):
        for columns in combinations(range(x.shape[1]), size):
            regressors = np.column_stack([np.ones(len(y)), x[:, columns]])
            yield columns, size + 1, np.sum((y - regressors @ np.linalg.lstsq(regressors, y)[0]) ** 2)


@pytest.mark.parametrize("variance", ["unbiased", "ml", "smallest", 1.7])
@pytest.mark.parametrize("seed", range(4))
def test_each_variance_agrees_with_enumeration(seed, variance):
    rng, n = np.random.default_rng(seed), 12 + 9 * seed
    x = rng.standard_normal((n, 7)) + rng.standard_normal((n, 1))
    y = x[:, :3] @ [1, 0.5, 0.2] + rng.standard_normal(n)
    fits = list(all_fits(x, y))
    estimates = {"unbiased": fits[-1][2] / (n - 8), "ml": fits[-1][2] / n}
    omega = (estimates | {"smallest": min(rss / (n - k) for _, k, rss in fits)}).get(variance, variance)

    def sawa(k, rss):
        u = n * omega / rss
        return n * math.log(2 * math.pi * rss / n) + n + 2 * (k + 2) * u - 2 * u * u

    found = rs.select(x, y, criterion=["sawa", "cp"], variance=variance)
    assert [model.score() for model in found.models] == approx(sorted(sawa(k, rss) for _, k, rss in fits)[:10])
    assert found.winners["cp"].score("cp") == approx(min(rss / omega + 2 * k - n for _, k, rss in fits))


@pytest.mark.parametrize("name", CRITERIA)
def test_all_gives_each_criterions_own_winner_in_any_convention(name):
    alone = [select(criterion=name, convention=convention) for convention in CONVENTIONS]
    assert all(found.models == alone[0].models for found in alone)
    assert [found.lower_bound for found in alone] == approx([found.best.score() for found in alone])
    assert select(criterion="all").winners[name] == alone[0].best


def test_the_first_of_a_list_ranks_the_models():
    found = select(criterion=["adj_r2", "auto", "theil", 3])
    assert list(found.winners) == ["theil", "sawa", "penalty=3"]
    assert found.best.adj_r2 == max(model.adj_r2 for model in found.models)


def test_all_leaves_out_what_is_undefined_but_a_list_does_not():
    found = rs.select("mpg ~ .", CARS[:8], criterion="all", max_size=3)
    assert set(CRITERIA) - set(found.winners) == {"sawa", "cp"}
    assert sum("is left out: the full model leaves no variance" in note for note in found.notes) == 2
    with pytest.raises(rs.RegselectError, match="no variance estimate"):
        rs.select("mpg ~ .", CARS[:8], criterion=["auto", *CRITERIA], max_size=3)


def test_every_result_gives_the_implied_t():
    found = select()
    assert found.implied_t == approx(rs.critical_value("sawa", n=32, p=10).t)
    assert "|t| > 3.11" in str(found)
    assert found.notes == ()
    assert rs.select("mpg ~ .", CARS[:8], max_size=2).implied_t > 2  # of the best model, as the full one is saturated


def test_a_users_function_is_recorded_when_it_is_used():
    price = 2
    found = select(criterion=[lambda rss, k: 32 * math.log(rss) + price * k, lambda rss, k: rss + 100 * k])
    price = 50
    copy = pickle.loads(pickle.dumps(found))
    assert copy.models == select(criterion="aic").models
    assert copy.best.score() == approx(32 * math.log(copy.best.rss) + 2 * 4)
    assert copy.implied_t == approx(select(criterion="aic").implied_t)
    assert len(copy.winners) == 2
    assert str(copy) == str(found)


@pytest.mark.parametrize("name", ["aic", "rss"])
def test_a_function_does_not_hide_the_column_of_its_name(name):
    def function(rss, k):
        return k + rss / 100

    function.__name__ = name
    found = select(criterion=function)
    assert min(found.best.score("aic"), found.table()["rss"].min()) > 100
    assert f" {name}_ " in str(found)


@pytest.mark.parametrize("name", CRITERIA)
def test_results_pickle(name):
    found = select(criterion=name, top=2)
    assert str(pickle.loads(pickle.dumps(found))) == str(found)


def test_a_perfect_fit_that_is_out_of_reach_leaves_no_variance():
    exact = CARS.assign(mpg=CARS["wt"] + CARS["hp"])
    with pytest.raises(rs.RegselectError, match="no variance estimate"):
        rs.select("mpg ~ .", exact, criterion="sawa", max_size=1)
    assert any("sawa, cp" in note for note in rs.select("mpg ~ .", exact, criterion="all", max_size=1).notes)


def test_results_are_immutable():
    found = select()
    with pytest.raises(FrozenInstanceError):
        found.proven = False
    before = str(found)
    coef = found.best.coef
    coef.iloc[:] = 0
    found.winners.clear()
    assert str(found) == before


def test_best_subsets_runs_by_size():
    found = rs.best_subsets("mpg ~ .", CARS, top=2, min_size=1, max_size=3, criterion="schwarz")
    assert [model.size for model in found.models] == [1, 1, 2, 2, 3, 3]
    assert list(found.table().index) == [1, 2] * 3
    assert found.best.terms == ("wt", "qsec", "am")


def test_a_stopped_search_says_so():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((150, 100)) + 2 * rng.standard_normal((150, 1))
    found = rs.select(x, x[:, 0] + rng.standard_normal(150), criterion="aic", time_limit=0.01)
    assert not found.proven
    assert -math.inf < found.lower_bound < found.best.score()
    assert any("time limit" in note for note in found.notes)
    assert "not proven" in str(found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"criterion": "swa"}, "Did you mean 'sawa'"),
        ({"criterion": "al"}, "Did you mean 'all'"),
        ({"criterion": "bic"}, "'sawa'.*'schwarz'"),
        ({"criterion": []}, "empty"),
        ({"criterion": -1}, "positive"),
        ({"criterion": lambda rss, k: -rss}, "falls as the RSS"),
        ({"criterion": lambda rss, k: rss - k}, "falls as k rises"),
        ({"criterion": lambda rss: rss}, r"take \(rss, k\)"),
        ({"criterion": lambda rss, k: math.nan}, "no model"),
        ({"maxsize": 3}, "Did you mean 'max_size'"),
        ({"top": 0}, "top must be a whole number"),
        ({"top": 2.5}, "top must be a whole number"),
        ({"top": 10**9}, "top must be a whole number from 1 to"),
        ({"min_size": -1}, "min_size must be"),
        ({"min_size": 11}, "largest has size 10"),
        ({"min_size": 3, "max_size": 2}, "No model meets"),
        ({"threads": 0}, "threads must be"),
        ({"time_limit": math.nan}, "time_limit must be"),
        ({"time_limit": "1"}, "time_limit must be"),
        ({"variance": 0}, "positive number"),
        ({"variance": "unbiassed"}, "Did you mean 'unbiased'"),
        ({"convention": "stata"}, "statsmodels"),
        ({"intercept": "no"}, "True or False"),
        ({"requires": ["wt"]}, "requires must map"),
        ({"executor": "cluster"}, "executor must be"),
        ({"keep": "wtt"}, "Did you mean 'wt'"),
        ({"weights": -CARS["carb"]}, "negative"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(rs.RegselectError, match=message):
        select(**options)


def test_limits_that_fall_inside_a_factor():
    with pytest.raises(rs.RegselectError, match="min_size=1 and max_size=2"):
        rs.select("mpg ~ C(carb)", CARS, min_size=1, max_size=2)


def test_only_select_takes_several_criteria():
    with pytest.raises(rs.RegselectError, match="one criterion"):
        rs.best_subsets("mpg ~ .", CARS, criterion="all")


def test_shared_keywords_show_in_the_signature():
    parameters = inspect.signature(rs.select).parameters
    assert [parameters[name].default for name in ("criterion", "top", "sep")] == ["auto", 10, None]


def test_every_public_name_exists():
    assert all(getattr(rs, name) for name in rs.__all__)


def test_a_search_on_arrays_imports_no_display():
    script = (
        "import sys, numpy as np, regselect as rs; x = np.random.default_rng(0).random((30, 4));"
        "rs.select(x[:, 1:], x[:, 0]); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"rich", "matplotlib", "jinja2", "formulaic", "scipy.stats", "sklearn", "dask"} & set(loaded)
