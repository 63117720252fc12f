"""Data with nearly as many columns as rows, or more."""

import numpy as np
import pytest

import regselect as rs
from regselect.methods import wide


def sparse(seed, n, p, n_effects):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    return x, x[:, :n_effects].sum(axis=1) + rng.standard_normal(n)


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(wide, "SECONDS", 0.05)


@pytest.mark.parametrize("search", [rs.select, rs.stepwise, rs.best_subsets])
@pytest.mark.parametrize(("n", "p"), [(20, 18), (40, 38), (40, 39), (40, 42), (30, 300)])
def test_the_default_never_fits_noise_nearly_perfectly(search, n, p):
    for seed in range(3):
        found = search(*sparse(seed, n, p, 0))
        assert found.criterion == "ebic"
        assert found.best.variance > 0.2


def test_wide_data_gets_an_answer_and_says_what_is_proven(monkeypatch):
    monkeypatch.setattr(wide, "SECONDS", 1.0)
    x, y = sparse(1, 100, 300, 5)
    found = rs.select(x, y, threads=1)
    assert found.best.terms == ("x0", "x1", "x2", "x3", "x4")
    assert (found.max_size, found.proven) == (12 + 5, False)
    assert any("up to size 17" in note for note in found.notes)
    assert rs.select(x, y, max_size=min(found.proven_size, 3), top=1).best.score() >= found.best.score()
    assert rs.stepwise(x, y).best == found.best


def test_sizes_are_proven_one_at_a_time_as_a_search_of_all_would_prove_them(monkeypatch):
    x, y = sparse(1, 16, 20, 2)
    expected, search_for, calls = rs.select(x, y, time_limit=100), wide.search_for, []

    def first_with_no_time(goal, resources):
        calls.append(goal)
        return search_for(goal, resources if len(calls) > 1 else wide.replace(resources, time_limit=0))

    monkeypatch.setattr(wide, "search_for", first_with_no_time)
    found = rs.select(x, y, time_limit=100)
    assert len(calls) == found.max_size + 3
    assert found.proven and found.models == expected.models


def test_a_criterion_that_was_asked_for_is_capped_only_where_no_search_could_end():
    assert rs.select(*sparse(0, 8, 10, 1), criterion="aicc").max_size is None
    assert rs.select(*sparse(1, 30, 80, 0), criterion="aicc").max_size == 3
    assert rs.select(*sparse(0, 30, 80, 1), max_size=2).proven


def test_an_exact_fit_with_rows_to_spare_is_found_at_any_size():
    x, _ = sparse(0, 20, 16, 0)
    assert rs.select(x, x[:, :12].sum(axis=1)).best.size == 12


def test_kept_terms_do_not_make_data_wide():
    x, y = sparse(0, 40, 32, 3)
    assert rs.select(x, y, keep=[f"x{column}" for column in range(28)]).max_size is None


def test_the_cap_makes_room_for_effects_that_are_plainly_real():
    x, noise = sparse(0, 40, 100, 0)
    assert rs.select(x, noise).max_size < 6
    assert rs.select(x, x[:, :7] @ 2.0 ** np.arange(7) + noise / 10).best.terms[:7] == tuple(f"x{j}" for j in range(7))


def test_best_subsets_lists_every_size_that_can_be_fitted_but_chooses_under_the_cap():
    x, y = sparse(1, 22, 20, 2)
    found, chosen = rs.best_subsets(x, y), rs.select(x, y)
    assert found.proven and [model.size for model in found.models] == list(range(21))
    assert found.best == chosen.best and found.lower_bound == pytest.approx(chosen.best.score())
    assert min(model.score() for model in found.models) < found.best.score()
    assert any(f"up to size {chosen.max_size} can be chosen" in note for note in found.notes)
