"""Factors of very many levels, which are decided before the other terms."""

import numpy as np
import pandas as pd
import pytest

import regselect as rs
from regselect.linear import large_terms
from regselect.linear.kernels.walk import flip
from regselect.linear.tabu import TabuSearch
from tests.search.brute import factors, hierarchy, overlapping, shared_level
from tests.search.test_against_brute_force import check


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", [factors, overlapping, shared_level, hierarchy])
def test_cases_agree_with_enumeration(kind, seed, monkeypatch):
    monkeypatch.setattr("regselect.linear.problem.find_large_terms", lambda terms: widest(terms, 2 + seed))
    if seed:
        monkeypatch.setattr(TabuSearch, "start", lambda self: None)
    rng = np.random.default_rng(seed)
    case = kind(rng)
    assert len(case.problem().large_terms)
    check(case, case.all_subsets(), rng)


def widest(terms, count):
    """The widest terms with several columns, but none in a case of those."""
    widths = np.bincount(terms.of_column, minlength=len(terms.joint))
    largest = np.sort(np.argsort(-widths)[:count])
    return largest[widths[largest] > 1] if (terms.joint | (widths > 0)).all() else largest[:0]


@pytest.mark.parametrize("effect", [0, 1])
def test_no_kernel_steps_through_the_columns_of_a_large_factor(effect, monkeypatch):
    rng = np.random.default_rng(0)
    levels = np.arange(1000) % (3 * large_terms.LEAST_COLUMNS)
    table = pd.DataFrame(rng.standard_normal((1000, 5)), columns=list("abcde")).assign(g=levels.astype(str))
    table["y"] = table["a"] + table["b"] + effect * rng.standard_normal(1000)[levels] + rng.standard_normal(1000)
    widths = []
    monkeypatch.setattr(
        "regselect.linear.walk.flip", lambda at, *rest: widths.append(len(at.source)) or flip(at, *rest)
    )
    found = rs.select("y ~ .", table, criterion="aic", top=64, categorical="g")
    assert found.proven and len(found.models) == 64
    assert ("g" in found.best.terms) == bool(effect)
    assert max(widths) == 6
    for model in found.models[::21]:
        x = np.column_stack([np.ones(1000), *(pd.get_dummies(table[t]) if t == "g" else table[t] for t in model.terms)])
        assert model.rss == pytest.approx(np.sum((table["y"] - x @ np.linalg.lstsq(x, table["y"])[0]) ** 2))
